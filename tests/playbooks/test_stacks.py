"""A study that compares stacks, from its file to its report."""

import pytest

from tests.support.native import Lab, rows

pytestmark = [pytest.mark.root, pytest.mark.slow]
STUDY = """
title: Stacks
filesystems:
  raw: {type: none}
  layered: {type: ext4, over: [overlay]}
workloads:
  reads:
    tool: fio
    options: {ioengine: psync, rw: read, bs: 64k, size: 8m, rate: 40m, direct: 1}
"""


def test_a_device_and_an_overlay_take_turns():
    with Lab(fio_system=True) as lab:
        run = lab.bench(str(lab.write("study.yml", STUDY)), bench_rounds=2)
        read = [
            (row["filesystem"], float(row["value"])) for row in rows(run) if row["metric"] == "device_read"
        ]
        assert sorted(read) == [("layered", 2**23)] * 2 + [("raw", 2**23)] * 2
        assert "ext4, then overlay" in (run / "report.html").read_text()
        shown = lab.playbook("teardown", storage_targets=[]).stdout
        assert 'not in storage_targets: target "scratch"' in " ".join(shown.split()).replace("\\", "")
        assert lab._listed("losetup", "NAME,BACK-FILE", "--list")
        lab.playbook("teardown", storage_targets=[], fsrig_teardown_all=True)
        assert not lab._listed("findmnt", "TARGET", "--list")
        assert not lab._listed("losetup", "NAME,BACK-FILE", "--list")
