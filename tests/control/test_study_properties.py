"""Seeded properties of the parsers."""

import json

import pytest
import yaml
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.order import slug
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study import select, values, variables, workloads
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.model import Study, Workload
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.studies import EXAMPLE, PaperRun, changed, load

seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))

WORDS = (
    "cores max min 1..cores 0..3 3.. 4k 0 -1 1e999 nan 5% null xfs bs filesystem backing of target ratio fio"
)
scalars = st.sampled_from([*WORDS.split(), "", None, "9" * 5000]) | st.text(max_size=8) | st.integers(-2, 9)
keys = st.sampled_from(WORDS.split()) | st.text(max_size=4)
trees = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=2),
    max_leaves=4,
)


def places(node, place=()):
    for key, child in (
        node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    ):
        yield (*place, key)
        yield from places(child, (*place, key))


WHOLE = yaml.safe_load(changed()) | {
    "rounds": 2,
    "needs": {"cores": 1, "kinds": ["loop"]},
    "figures": [
        {"title": "t", "workload": "writes", "metric": "iops", "x": "numjobs", "where": {"bs": "4k"}}
    ],
    "scales": {"quick": {"workloads": {"writes": {"options": {"size": {"of": "target", "times": 0.1}}}}}},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("studies")


def plan_or_message(folder, text):
    """Any exception but FsrigError would reach the user as a traceback."""
    try:
        study = load(folder, text)
    except FsrigError as error:
        assert str(error).startswith(f"{folder}/study.yml:")
        return
    assert Study.model_validate_json(study.model_dump_json()) == study
    try:
        plan = PaperRun(study).plan
    except FsrigError as error:
        assert "arget" in str(error) or "limit" in str(error)
        return
    assert plan["samples"] > 0 and json.loads(json.dumps(plan, allow_nan=False)) == plan


@pytest.mark.slow
@settings(seeded, max_examples=400)
@given(st.sampled_from(list(places(WHOLE))), trees)
def test_any_value_in_any_place_gives_a_plan_or_a_message(folder, place, value):
    node = document = json.loads(json.dumps(WHOLE))
    for key in place[:-1]:
        node = node[key]
    node[place[-1]] = value
    plan_or_message(folder, yaml.safe_dump(document).encode())


@settings(seeded, max_examples=300)
@given(
    st.integers(0, len(changed())),
    st.integers(0, 3),
    st.text("\t\n :{}[],&*!|>'\"#-?%@\xa0\u2028x0", max_size=2),
)
def test_any_typo_gives_a_plan_or_a_message(folder, at, removed, typed):
    plan_or_message(folder, (changed()[:at] + typed + changed()[at + removed :]).encode())


@settings(seeded, max_examples=150)
@given(
    st.dictionaries(st.sampled_from(["bs", "numjobs", "files", "workload", "x"]), trees, max_size=2) | trees
)
def test_any_bench_only_gives_a_part_or_a_message(only):
    try:
        study = load_study(EXAMPLE, only=only)
    except FsrigError as error:
        assert str(error).startswith("bench_only: ")
    else:
        assert set(study.workloads.get("writes", Workload(tool="fio")).matrix.get("bs", [])) <= {4096, 65536}


@seeded
@given(st.integers(1, 2**50), st.integers(0, 40))
def test_a_label_reads_back_as_its_value(number, shift):
    workload = Workload(tool="fio", kinds={"bs": "size", "runtime": "time"})
    size, seconds = max(1, number >> shift << shift), number % 10**7 / 1000
    assert values.size(select.label(workload, "bs", size)) == size
    assert values.seconds(select.label(workload, "runtime", seconds)) == seconds


@seeded
@given(st.text("0123456789.-+e_x", max_size=20) | st.text())
def test_a_value_that_no_tool_knows_prints_as_it_was_typed(typed):
    assert str(workloads.as_typed(typed)) == typed


@seeded
@given(st.text("./\\-~ a\n\0") | st.text())
def test_no_run_name_leads_out_of_the_results_folder(folder, typed):
    try:
        name = variables.run_name(typed)
    except FsrigError as error:
        assert str(error).startswith("bench_run: ")
    else:
        assert name is None or (folder / name).resolve().parent == folder.resolve()


@seeded
@given(st.sets(st.text("aA_- /.", max_size=4) | st.text(), max_size=20))
def test_different_names_have_different_plain_slugs(names):
    slugs = {slug(name) for name in names}
    assert len(slugs) == len(names)
    assert all(it.isascii() and it.replace("-", "").isalnum() and it == it.lower() for it in slugs)
