"""What is stored, and what tests make up, has the keys that its type declares."""

import json
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.records import Environment, Mounted, PinnedTarget
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.model import (
    Plan,
    PointRecord,
    TargetPlanRecord,
)
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run

from tests.support.reports import small_study
from tests.support.synthetic import make_run

SAVED = [
    path.parent
    for path in sorted((Path(__file__).resolve().parents[1] / "data/runs").glob("*/run.json"))
    if json.loads(path.read_text())["format"] > 1
]


def assert_declared(plan):
    assert plan.keys() <= Plan.__annotations__.keys()
    for target in plan["targets"].values():
        optional = {"other_cores", "slowness", "is_filled", "to_check", "full_length"}
        assert target.keys() | optional == TargetPlanRecord.__annotations__.keys()
        later = {"mkfs_share", "step_seconds", "setup_seconds", "stated_seconds", "has_all_space"}
        later |= {"has_files", "device_bytes", "rewritten_bytes"}
        assert target["points"][0].keys() | later == PointRecord.__annotations__.keys()


@pytest.mark.parametrize("saved", SAVED, ids=lambda path: path.name)
def test_a_saved_plan_is_as_declared(saved):
    for host in Run.open(saved).hosts.values():
        assert_declared(host.plan)


def test_a_made_up_run_is_as_declared(tmp_path):
    make_run(tmp_path, small_study(), rounds=1)
    host = Run.open(tmp_path).host("alpha")
    assert_declared(host.plan)
    assert (
        host.environment.keys() | {"kernels", "software", "module_seconds"}
        == Environment.__annotations__.keys()
    )
    assert (
        host.environment["targets"]["socket0"].keys() | {"precondition", "mode", "cxl", "count", "zoned"}
        == PinnedTarget.__annotations__.keys()
    )
    assert host.blocks[0].mounted.keys() == Mounted.__annotations__.keys()
