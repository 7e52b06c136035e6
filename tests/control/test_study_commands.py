"""fsrig plan, studies and init, the JSON Schema, and the reference page."""

import configparser
import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml
from ansible_collections.fsrig.testbed.plugins.module_utils.targets import inventory
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.init import SCHEMA, STARTER
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study import schema
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.editors import json_schema
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study, shipped_studies

from tests.support.studies import EXAMPLE, changed, load

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def fsrig(capsys):
    def run(*words, code=0):
        assert main([str(word) for word in words]) == code
        return "".join(capsys.readouterr())

    return run


@pytest.mark.slow
def test_plan_counts_the_published_protocol(fsrig):
    said = fsrig("plan", "pmem-fio", "--scale", "published")
    assert re.search(r"Samples +5,388\nTime +224 h timed.*\nSpace +630 GiB", said)


def test_plan_takes_a_run_and_a_host(fsrig):
    run = ("--scale", "published", "--only", "workload=psync;bs=4K;rw=read", "--rounds", "2")
    plan = json.loads(fsrig("plan", "pmem-fio", *run, "--cores", "4", "--targets", "2", "--json"))
    assert plan["samples"] == 4 * 2 * 2 * 2
    assert "leaves out numjobs 5..28" in plan["notes"][0]
    assert "study needs 630 GiB" in fsrig("plan", "pmem-fio", *run, "--size", "100g", code=2)
    assert "blocks, if no claim is decided early" in fsrig("plan", EXAMPLE, "--budget", "20m")


@pytest.mark.parametrize(
    "option", ["--cores", "--size", "--memory", "--kind", "--targets", "--rounds", "--budget"]
)
def test_plan_names_a_bad_option(fsrig, option):
    assert re.match(rf'fsrig: \S*{option[2:]}: "lots"', fsrig("plan", EXAMPLE, option, "lots", code=2))


@pytest.mark.parametrize("scale", ["smoke", "quick"])
@pytest.mark.parametrize("name", shipped_studies())
def test_each_shipped_study_fits_a_small_host(fsrig, name, scale):
    plan = json.loads(fsrig("plan", name, "--scale", scale, "--cores", "2", "--size", "32g", "--json"))
    assert plan["samples"] > 0


def test_studies_lists_them_all(fsrig):
    names = re.findall(r"(?m)^\S+$", fsrig("studies"))
    assert " ".join(names) == (
        "concurrent-writes dax-msync dax-msync-rebuilt direct-ssd dm-crypt fast-commit fuse-passthrough "
        "io-schedulers lvm-snapshot mmap-faults optane-guide pmem-fio postgres-filesystems raid-server"
    )


def settings_in(path):
    parser = configparser.ConfigParser(interpolation=None)
    parser.read(path)
    return {(section, key): value for section in parser for key, value in parser[section].items()}


def test_init_writes_a_folder_that_finds_the_collection_and_has_the_checkouts_settings(fsrig, tmp_path):
    folder = tmp_path / "new" / "my lab"
    assert f"cd '{folder}'" in fsrig("init", folder)
    written, ours = settings_in(folder / "ansible.cfg"), settings_in(ROOT / "ansible.cfg")
    first = written.pop(("defaults", "collections_path")).split(":")[0]
    assert Path(first, "ansible_collections/fsrig/testbed/playbooks/bench.yml").is_file()
    assert written == {key: value for key, value in ours.items() if key[1] != "collections_path"}
    lab = yaml.safe_load((folder / "lab").read_text())["all"]
    assert [it["kind"] for it in inventory.parse(lab["hosts"]["localhost"]["storage_targets"])] == ["loop"]
    assert len(load_study(folder / lab["vars"]["bench_study"]).claims) == 1


def test_the_starters_second_workload_works_once_uncommented(tmp_path):
    text = re.sub(r"(?m)^  # (create:|  )", r"  \1", (STARTER / "study.yml").read_text())
    assert list(load(tmp_path, text).workloads) == ["writes", "create"]


def test_init_overwrites_nothing(fsrig, tmp_path):
    (tmp_path / "study.yml").write_text("mine")
    (tmp_path / "lab").symlink_to(tmp_path / "elsewhere")
    assert "already has lab, study.yml" in fsrig("init", tmp_path, code=2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lab", "study.yml"]
    assert "cannot be written" in fsrig("init", tmp_path / "study.yml", code=2)
    assert (tmp_path / "study.yml").read_text() == "mine"


def test_the_json_schema_is_current():
    assert json.loads(SCHEMA.read_text()) == json_schema(), "run: make docs"
    jsonschema.Draft202012Validator.check_schema(json_schema())


def as_an_editor_reads(text):
    return json.loads(json.dumps(yaml.safe_load(text), default=str))


@pytest.mark.parametrize(
    "path", [*shipped_studies().values(), EXAMPLE, STARTER / "study.yml"], ids=lambda p: p.name
)
def test_the_json_schema_takes_every_shipped_study(path):
    jsonschema.Draft202012Validator(json_schema()).validate(as_an_editor_reads(path.read_text()))


@pytest.mark.parametrize(
    "fault",
    [
        ("matrix:", "matirx:"),
        ("type: ext4", "type: jfs"),
        ("tool: fio", "tool: foi"),
        ("expect: better", "expect: faster"),
        ("    metric: bandwidth\n", ""),
        ("claims:", "scales: {smoke: {workloads: {writes: {option: {}}}}}\nclaims:"),
    ],
)
def test_the_json_schema_finds_faults(fault):
    assert not jsonschema.Draft202012Validator(json_schema()).is_valid(as_an_editor_reads(changed(fault)))


def test_the_reference_has_every_key():
    page = "".join((ROOT / f"docs/reference/{name}.md").read_text() for name in ("study", "workloads"))
    keys = {key for section in schema.Section.__subclasses__() for key in section.model_fields}
    assert not {key for key in keys if not re.search(rf"(`|[{{,] ?){key}[`:]", page)}
