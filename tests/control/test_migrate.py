"""Upgrading stored runs, and where an earlier format measured something else."""

import json

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records import migrate
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run

from tests.support.reports import small_study
from tests.support.synthetic import make_run

METRICS = {"rate": {"pattern": "rate=(.*)"}}
LOG = {"job": "[a]\nsize=1m\nrw=write\n"}


@pytest.mark.parametrize(
    ("workload", "settings", "on"),
    [
        (LOG, {}, "xfs ext4 btrfs"),
        (LOG, {"prewrite": True}, "btrfs"),
        (LOG, {"prewrite": False}, ""),
        ({}, {"rw": "randwrite", "prewrite": True}, "btrfs"),
        ({"block": "fresh"}, {"rw": "randwrite", "prewrite": True}, ""),
        ({"block": "own", "matrix": {"rw": ["read", "write"]}}, {"rw": "read"}, "btrfs"),
        ({"block": "own", "matrix": {"rw": ["read", "randread"]}}, {"rw": "read"}, ""),
        ({"block": "own", "matrix": {"rw": ["read", "write"]}}, {"rw": "write", "prewrite": True}, ""),
        ({}, {"invalidate": False}, "xfs ext4 btrfs"),
        ({}, {"invalidate": False, "direct": True}, "btrfs"),
        ({}, {"zero_buffers": True}, "xfs ext4 btrfs"),
        ({}, {"prewrite": False, "direct": True, "bs": 512}, "btrfs"),
    ],
)
def test_where_the_first_format_measured_something_else(workload, settings, on):
    settings = settings if "job" in workload else {"size": 2**20, **settings}
    assert [
        kind
        for kind in ("xfs", "ext4", "btrfs")
        if migrate.correction({"tool": "fio", **workload}, settings, kind)
    ] == on.split()


def test_only_a_script_that_shows_two_streams_is_set_apart_from_old_samples():
    def corrected(run, metrics):
        return migrate.correction({"tool": "command", "run": run, "metrics": metrics}, {}, "ext4")

    assert corrected("a; b >&2", METRICS)
    assert not corrected("a; b >&2", {})
    assert not corrected("a 2>&1", METRICS)


@pytest.mark.parametrize(("written_as", "title"), [(2, "Upgraded"), (3, "As stored")])
def test_a_step_upgrades_earlier_formats_in_memory(tmp_path, monkeypatch, written_as, title):
    make_run(tmp_path, small_study().model_copy(update={"title": "As stored"}), rounds=1, format=written_as)
    monkeypatch.setattr(migrate, "UPGRADES", [(2, "study.json", lambda it: it.update(title="Upgraded"))])
    assert Run.open(tmp_path).study.title == title
    assert json.loads((tmp_path / "study.json").read_text())["title"] == "As stored"
