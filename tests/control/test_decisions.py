"""Interim decisions are records. The right answers are those of real runs that format 2's planner made."""

import json
import shutil
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan import interim, planner
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run
from ansible_collections.fsrig.testbed.plugins.plugin_utils.stats.looks import Look

from tests.control.test_pool import PaperPool
from tests.support.reports import fail, small_study, steady
from tests.support.resuming import carry_on, reopen
from tests.support.synthetic import make_run

SAVED = Path(__file__).resolve().parents[1] / "data/runs"
REAL = Run.open(SAVED / "format-2-budget")


@pytest.fixture
def stricter(monkeypatch):
    def apply():
        judge = interim.judge
        monkeypatch.setattr(interim, "judge", lambda *given: judge(*given[:4], Look(1 - 1e-12), *given[5:]))

    return apply


def cut_short(path, blocks, written_as=2):
    """The real run as it was after so many blocks."""
    shutil.copytree(REAL.path, path, ignore=shutil.ignore_patterns("raw", "details"))
    host = path / "hosts/local"
    for file in sorted(host.glob("blocks/*"))[blocks:]:
        file.unlink()
    kept = {block.id for block in REAL.host("local").blocks[:blocks]}
    lines = (host / "samples.jsonl").read_text().splitlines(keepends=True)
    (host / "samples.jsonl").write_text("".join(it for it in lines if json.loads(it)["block"] in kept))
    for file, change in (
        (host / "plan.json", {"finished": False}),
        (path / "run.json", {"format": written_as}),
    ):
        file.write_text(json.dumps(json.loads(file.read_text()) | change))
    return path


def as_measured(sample):
    sample.metrics = {it.id: it.metrics for it in REAL.host("local").samples}[sample.id]


def resume(path, measure=as_measured, most=None, host="local"):
    return carry_on(reopen(path, Run.open(path).study, [host]), host, measure, most)


def tasks(blocks):
    return [task.id for block in blocks for task in block.tasks]


@pytest.mark.parametrize("name", ["format-2-budget", "format-2-pool", "format-3-budget"])
def test_a_finished_run_stays_finished_under_another_judge_and_other_costs(name, stricter, monkeypatch):
    stricter()
    monkeypatch.setattr(
        "ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.schedule.TIME_MARGIN", 1e6
    )
    run = Run.open(SAVED / name)
    for host in run.hosts.values():
        assert (host.finished, host.damage()) == (True, [])
        assert interim.decide(host.schedule()) == []
        assert planner.progress(host.schedule())["total"] == len(host.shared)


@pytest.mark.parametrize("blocks", [8, 12, 13, 31, 32])
def test_a_run_of_format_2_goes_on_from_any_block_as_it_did(tmp_path, blocks):
    path = cut_short(tmp_path / "run", blocks)
    added, expected = tasks(resume(path)), tasks(REAL.host("local").blocks[blocks:])
    assert added == expected
    assert Run.open(path).host("local").finished


def test_each_decision_is_stored_once_also_after_a_stop_between_a_round_and_its_decision(tmp_path, stricter):
    path = cut_short(tmp_path / "run", 1, written_as=3)
    added = resume(path, most=7)
    assert json.loads((path / "hosts/local/decisions.json").read_text()) == []
    assert tasks(added + resume(path)) == tasks(REAL.host("local").blocks[1:])
    stored = json.loads((path / "hosts/local/decisions.json").read_text())
    assert [(it["claim"], it["round"], it["outcome"]) for it in stored] == [
        ("shorter", 4, "holds"),
        ("alike", 4, "inconclusive"),
        ("longer", 4, "contradicted"),
        *(("alike", number, "inconclusive") for number in range(5, 16)),
        ("alike", 16, "holds"),
    ]
    assert [(it["level"], it["outcome"]) for it in stored[1]["groups"]] == [
        (0.9862, "holds"),
        (0.9862, "inconclusive"),
    ]
    stricter()
    assert Run.open(path).host("local").finished
    assert resume(path) == []


def test_a_stricter_judge_takes_only_the_decisions_that_are_still_to_come(tmp_path, stricter):
    path = cut_short(tmp_path / "run", 14)
    stricter()
    added = resume(path, lambda sample: as_measured(sample) if sample.round <= 16 else None)
    assert added[-1].round == 24
    assert {len(block.tasks) for block in added} == {1}


def test_a_retake_renews_the_decisions_that_used_its_samples(tmp_path):
    make_run(tmp_path, small_study(), blocks=0, budget=3600.0, rounds=4)
    failing = steady(then=lambda sample: sample.point["bs"] == 4096 and sample.round > 2 and fail(sample))
    assert resume(tmp_path, failing, host="alpha")[-1].round == 6
    assert {block.round for block in resume(tmp_path, steady(), host="alpha")} == {3, 4}
    host = Run.open(tmp_path).host("alpha")
    assert [it.outcome for it in host.stored_decisions if it.round == 3] == ["inconclusive", "holds"]
    assert host.finished


@pytest.mark.parametrize("content", [None, "[{"])
def test_lost_decisions_are_named_and_inferred(tmp_path, content):
    path = shutil.copytree(SAVED / "format-3-budget", tmp_path / "run")
    file = path / "hosts/local/decisions.json"
    file.write_text(content) if content else file.unlink()
    host = Run.open(path).host("local")
    assert host.finished
    assert [line.partition(" ")[0] for line in host.damage()] == ["hosts/local/decisions.json"]


def test_a_pool_has_one_record_that_any_host_adds_to(tmp_path, stricter):
    run = PaperPool(tmp_path, rounds=3, budget=3600.0).finish()
    (file,) = tmp_path.glob("hosts/*/decisions.json")
    assert [(it["round"], it["outcome"]) for it in json.loads(file.read_text())] == [(3, "holds")]
    stricter()
    assert all(host.finished for host in run.hosts.values())
