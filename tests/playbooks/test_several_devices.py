"""A study whose sides use different devices of one target, from its file to its report."""

import pytest

from tests.support.native import Lab, rows, samples

pytestmark = [pytest.mark.root, pytest.mark.slow, pytest.mark.long]
STUDY = """
title: Several devices
filesystems:
  plain: {type: btrfs}
  mirror: {type: btrfs, count: 2, mkfs: -d raid1 -m raid1}
  logged: {type: xfs, log: 64m}
  wide: {type: btrfs, count: 3}
workloads:
  writes:
    tool: fio
    cache: cold
    options: {ioengine: psync, rw: write, bs: 1m, size: 16m, rate: 40m, direct: 1, end_fsync: 1}
"""


def test_plain_mirrored_and_logged_sides_take_turns():
    with Lab([{"name": "loops", "kind": "loop", "size": "400m", "count": 2}], fio_system=True) as lab:
        study = str(lab.write("study.yml", STUDY))
        shown = lab.playbook("bench", bench_study=study, bench_run="run", bench_rounds=2).stdout
        assert 'filesystem "wide" cannot run on target "loops"' in " ".join(shown.split()).replace("\\", "")
        run = lab.results / "run"
        skipped = [it for it in samples(run) if it["status"] != "ok" or it["flags"]]
        assert skipped and all("takes 3 devices" in it["reason"] for it in skipped)
        copies = [
            (row["filesystem"], round(float(row["value"]) / 2**24))
            for row in rows(run)
            if row["metric"] == "device_written" and row["value"]
        ]
        assert sorted(copies) == [("logged", 1)] * 2 + [("mirror", 2)] * 2 + [("plain", 1)] * 2
        assert "2 devices of 400 MiB" in " ".join((run / "report.txt").read_text().split())
        lab.playbook("teardown")
        assert not lab._listed("losetup", "NAME,BACK-FILE", "--list")
