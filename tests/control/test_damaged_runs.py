"""A real run whose files are cut short, missing, have repeated lines or have a flipped bit."""

import json
import random
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs import consistency, host_plan
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import HostRun, Run

from tests.support import flips
from tests.support.native import rows
from tests.support.reports import small_study, steady
from tests.support.resuming import carry_on, reopen
from tests.support.synthetic import make_run

SAVED = Path(__file__).resolve().parents[1] / "data/runs/format-1-pmem-fio"
STUDY, PLANNED = Run.open(SAVED).study, 96
HOST = ["environment.json", "plan.json", "samples.jsonl", "blocks/*", "raw/*"]
NEEDED = ("run.json", "study.json", "environment.json", "plan.json")
FILES = ["run.json", "study.json", *(f"hosts/vm/{name}" for name in HOST)]


@pytest.fixture
def run(tmp_path, monkeypatch):
    # Whether this run's points have since been corrected is another matter.
    monkeypatch.setattr(consistency, "corrected", lambda *_: {}, raising=False)
    return shutil.copytree(SAVED, tmp_path / "run", ignore=shutil.ignore_patterns("*.csv"))


def cut(path, draw):
    path.write_bytes(path.read_bytes()[: draw.randrange(path.stat().st_size - 1)])


def remove(path, _):
    path.unlink()


def repeat(path, draw):
    lines = path.read_bytes().splitlines(keepends=True)
    first = draw.randrange(len(lines))
    path.write_bytes(b"".join(lines[: first + draw.choice([1, 1, 4])] + lines[first:]))


def lines_of(path):
    return set(path.read_bytes().splitlines(keepends=True)) if path.exists() else set()


def records(run):
    return {path: path.read_bytes() for path in run.glob("hosts/vm/*/*")}


def resume(run, **variables):
    return carry_on(reopen(run, STUDY, ["vm"], scale="smoke", **variables), "vm")


def said(capsys, *argv):
    code = main([str(word) for word in argv])
    return code, " ".join("".join(capsys.readouterr()).split())


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.long) for n in range(1, 6))])
@pytest.mark.parametrize("harm", [cut, remove, repeat])
@pytest.mark.parametrize("pattern", FILES)
@pytest.mark.slow
def test_all_that_is_sound_is_used_and_the_rest_is_named(run, capsys, pattern, harm, seed):
    draw = random.Random(f"{pattern} {harm.__name__} {seed}")
    victim = draw.choice(sorted(run.glob(pattern)))
    harm(victim, draw)
    # A repeated line of JSON may change nothing that is read.
    must_name = harm is not repeat or victim.suffix == ".jsonl"
    stored = "hosts/vm/samples.jsonl"
    sound = {json.loads(line)["id"] for line in lines_of(run / stored) & lines_of(SAVED / stored)}

    answers = {name: said(capsys, name, run) for name in ("status", "report")}
    answers["compare"] = said(capsys, "compare", SAVED, run)
    for code, text in answers.values():
        assert victim.name in text or not (must_name or code)
    if answers["status"][0]:
        assert victim.name in NEEDED
        with pytest.raises(FsrigError, match=victim.name):
            resume(run)
        return
    assert harm is repeat or victim.name not in NEEDED
    assert (answers["report"][0], answers["compare"][0]) == (0, 0 if sound else 2)
    released = rows(SAVED)
    kept = [{column: row[column] for column in released[0]} for row in rows(run)]
    counted = set(sound)
    if victim.parent.name == "blocks" and victim.name in answers["status"][1]:
        block = json.loads((SAVED / victim.relative_to(run)).read_text())
        counted -= {task["id"] for task in block["tasks"]}
    expected = [row for row in released if row["sample"] in sound]
    assert kept == [row | {"counted": str(row["sample"] in counted).lower()} for row in expected]
    assert answers["status"][1].startswith("Run run: finished") == (len(counted) == PLANNED)
    if len(counted) < PLANNED:
        assert all(
            f"lacking {PLANNED - len(counted)} of" in " ".join(text.split()) for _, text in answers.values()
        )

    before = records(run)
    resume(run, rounds=4)
    assert set(before.values()) <= set(records(run).values())
    host = Run.open(run).host("vm")
    assert host.finished
    assert sound <= {sample.id for sample in host.samples}
    taken = Counter((it.round, it.filesystem, it.workload, str(it.point)) for it in host.counted)
    assert list(taken.values()) == [1] * (PLANNED // 3 * 4)


@pytest.mark.parametrize(("lost", "round_"), [("000001.json", 1), ("000006.json", 3)])
def test_a_lost_block_is_done_again_and_costs_no_other_record(run, lost, round_):
    (run / "hosts/vm/blocks" / lost).unlink()
    before = records(run)
    # With the other filesystem of its round, since the two are compared.
    assert [(it.round, it.attempt) for it in resume(run, rounds=4)] == [(round_, 2)] * 2 + [(4, 1)] * 2
    assert before.items() <= records(run).items()
    assert Run.open(run).host("vm").damage() == [f"hosts/vm/blocks/{lost} is missing."]


def test_the_output_of_a_block_that_is_otherwise_lost_is_kept(run):
    (run / "hosts/vm/blocks/000006.json").unlink()
    stored = run / "hosts/vm/samples.jsonl"
    stored.write_text("".join(stored.read_text().splitlines(keepends=True)[:-16]))
    before = records(run)
    assert [(block.round, len(block.tasks)) for block in resume(run)] == [(3, 16), (3, 16)]
    assert set(before.values()) <= set(records(run).values())


def test_two_lines_that_disagree_give_no_value(run):
    stored = run / "hosts/vm/samples.jsonl"
    first = json.loads(stored.read_text().partition("\n")[0])
    stored.write_text(stored.read_text() + json.dumps(first | {"metrics": {"bandwidth": 1}}) + "\n")
    host = Run.open(run).host("vm")
    assert first["id"] not in {sample.id for sample in host.samples}
    assert host.lacking == 1


def test_a_torn_writer_file_holds_nothing_up(run, capsys):
    (run / ".writer.json").write_text('{"playb')
    assert said(capsys, "status", run) == (0, "Run run: finished vm: finished, 96 samples")


def test_a_skipped_block_leaves_no_gap_among_the_files(run):
    block = replace(Run.open(run).host("vm").blocks[-1], id="later", slot="later", round=2)
    block.tasks = [replace(task, id=f"later{number}") for number, task in enumerate(block.tasks)]
    opened = Run.open(run)
    host_plan.skip_block(HostRun(opened, "vm"), block, "The device is too small.")
    assert Run.open(run).host("vm").damage() == []


@pytest.mark.parametrize("name", ["format-1-crash", "format-2-retake", "format-3-budget"])
def test_a_flipped_bit_gives_no_traceback_and_with_checksums_is_named(tmp_path, name):
    outcomes = flips.outcomes(SAVED.with_name(name), tmp_path, 20)
    assert not outcomes[flips.TRACEBACK]
    assert outcomes[flips.NAMED]
    if name.startswith("format-3"):
        assert outcomes.keys() <= {flips.NAMED, flips.HARMLESS}


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("run.json", '"rounds": 1', '"rounds": 3'),
        ("study.json", "higher", "lower"),
        ("hosts/alpha/environment.json", '"emulated": false', '"emulated": true'),
        ("hosts/alpha/plan.json", '"cores": 2', '"cores": 3'),
        ("hosts/alpha/blocks/000001.json", '"done"', '"stopped"'),
        ("hosts/alpha/samples.jsonl", '"extents": 4', '"extents": 5'),
    ],
)
def test_a_change_that_leaves_a_valid_record_is_named(tmp_path, capsys, name, old, new):
    make_run(tmp_path, small_study(), steady(), rounds=1)
    # Other whitespace is no damage.
    (tmp_path / name).write_text((tmp_path / name).read_text().replace("\n", " \r\n"))
    assert name not in said(capsys, "status", tmp_path)[1]
    (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new, 1))
    assert name in said(capsys, "status", tmp_path)[1]
