"""A study with a third axis, which only `Study.axes` knows of, is planned, judged and reported."""

import itertools
import json
from collections import Counter
from types import SimpleNamespace

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan import costs
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.axes import REBOOT_SECONDS, Axis
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.model import Study

from tests.support.native import rows
from tests.support.reports import reported, steady
from tests.support.studies import PaperRun, load

STUDY = """
filesystems: [xfs, ext4]
kernels:
  stock:
  bare: {args: mitigations=off}
workloads:
  w:
    tool: command
    run: 'true'
    estimate: 10s
    metrics: {rate: {unit: op/s, better: higher, pattern: '([0-9]+)'}}
figures:
  - {title: By firmware, metric: rate, x: firmware}
claims:
  c: {metric: rate, each: [filesystem, kernel], compare: {firmware: [new, old]}, expect: better}
"""


@pytest.fixture
def add_axis(monkeypatch):
    def add(switch_seconds=0.0):
        values = {name: SimpleNamespace(optional=False) for name in ("old", "new")}
        third, built_in = Axis("firmware", "firmwares", values, switch_seconds), Study.axes.fget
        monkeypatch.setattr(Study, "axes", property(lambda study: [*built_in(study), third]))

    return add


def switches(blocks, axis):
    return len(list(itertools.groupby(block.variant[axis] for block in blocks))) - 1


def test_a_free_axis_takes_turns_with_the_filesystems_and_adds_no_reboot(tmp_path, add_axis):
    add_axis()
    blocks = PaperRun(load(tmp_path, STUDY), rounds=4).finish().blocks
    assert len({block.id for block in blocks}) == 4 * 8
    assert switches(blocks, "kernel") == 4
    # In four rounds, each of the four stands in each place once on either kernel.
    assert set(Counter((place % 4, it.variant) for place, it in enumerate(blocks)).values()) == {1}


@pytest.mark.parametrize(
    ("seconds", "kernel", "firmware"), [(REBOOT_SECONDS / 2, 6, 18), (REBOOT_SECONDS * 2, 18, 6)]
)
def test_the_costliest_axis_switches_least_often(tmp_path, add_axis, seconds, kernel, firmware):
    add_axis(seconds)
    study = load(tmp_path, STUDY)
    blocks = PaperRun(study).finish().blocks
    assert (switches(blocks, "kernel"), switches(blocks, "firmware")) == (kernel, firmware)
    assert costs.switching_seconds(study, 6) == (1 + kernel) * REBOOT_SECONDS + (1 + firmware) * seconds


def test_bench_only_chooses_among_its_values(tmp_path, add_axis):
    add_axis()
    blocks = PaperRun(load(tmp_path, STUDY, only="firmwares=NEW;kernel=bare")).finish().blocks
    assert {block.variant.name for block in blocks} == {"xfs/bare/new", "ext4/bare/new"}


def test_the_plan_describes_it(tmp_path, add_axis, capsys):
    add_axis()
    load(tmp_path, STUDY)
    assert main(["plan", str(tmp_path / "study.yml"), "--rounds", "6"]) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert "Firmwares old, new" in said
    assert "6, in 48 blocks" in said


def faster_on_xfs(sample):
    if (sample.variant["firmware"], sample.filesystem) == ("new", "xfs"):
        sample.metrics["rate"] *= 1.5


def test_it_is_stored_paired_judged_and_charted(tmp_path, add_axis):
    add_axis()
    folder = tmp_path / "run"
    (claim,) = reported(folder, load(tmp_path, STUDY), steady(then=faster_on_xfs))
    assert {
        tuple(it["where"].values()): (round(it["ratio"], 6), it["verdict"]) for it in claim["groups"]
    } == {
        ("xfs", "stock"): (1.5, "holds"),
        ("xfs", "bare"): (1.5, "holds"),
        ("ext4", "stock"): (1, "contradicted"),
        ("ext4", "bare"): (1, "contradicted"),
    }
    host = Run.open(folder).host("alpha")
    stored = json.loads((host.path / "samples.jsonl").read_text().partition("\n")[0])
    names = [stored[key] for key in ("filesystem", "kernel_name", "firmware_name")]
    assert "/".join(names) == host.samples[0].variant.name == host.blocks[0].variant.name
    rates = (row for row in rows(folder) if row["metric"] == "rate")
    assert Counter(row["firmware_name"] for row in rates) == {"old": 24, "new": 24}
    text = " ".join((folder / "report.txt").read_text().split())
    assert "filesystem kernel old new change" in text
    assert "xfs bare 130 195 +50.0%" in text
    assert "So did the firmwares." in (folder / "report.html").read_text()
    (chart,) = folder.glob("charts/*by-firmware.svg")
    assert all(f">{label}<" in chart.read_text() for label in ("old", "new"))
