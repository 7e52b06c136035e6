"""Counters and proofs on stacks of several devices. The right answers are read from /proc/diskstats."""

import shutil
from pathlib import Path

import pytest

from tests.support.samples import Rig
from tests.support.storage import MIB

pytestmark = pytest.mark.root
LOOPS = {"name": "t", "kind": "loop", "size": "320m", "count": 2}
MIRROR = {"type": "btrfs", "count": 2, "mkfs": "-d raid1 -m raid1"}
WRITTEN = {"bytes_written": {"pattern": r"(\d+) bytes", "unit": "B"}}
DD = "dd if=/dev/zero of=f bs=1M count=16"


def written_by(device):
    rows = map(str.split, Path("/proc/diskstats").read_text().splitlines())
    return next(512 * int(row[9]) for row in rows if row[2] == Path(device).name)


def test_a_mirror_writes_each_byte_twice(machine):
    rig = Rig(machine.provision(LOOPS, recipe=MIRROR))
    before = list(map(written_by, rig.mounted["devices"]))
    sample = rig.sample("command", run=f"{DD} conv=fsync", metrics=WRITTEN, watches_others=True)
    gained = [written_by(it) - then for it, then in zip(rig.mounted["devices"], before)]
    assert gained == pytest.approx([16 * MIB] * 2, rel=0.1)
    assert sample["metrics"]["device_written"] == pytest.approx(32 * MIB, rel=0.03)
    assert sample["metrics"]["write_amplification"] == pytest.approx(2, rel=0.03)
    assert sample["proof"]["copies"] == 2
    (phase,) = sample["phases"]
    assert phase["counts"]["busy_time"] <= phase["seconds"] + 0.02
    assert sum(sample["details"]["timelines"][0]["counters"]["written_bytes"]) > 32 * MIB


def test_a_mirror_s_second_copy_does_not_hide_writes_that_stayed_in_the_cache(machine):
    rig = Rig(machine.provision(LOOPS, recipe=MIRROR))
    script = f"{DD} conv=fsync status=none; {DD.replace('of=f', 'of=g')} status=none; echo {32 * MIB} bytes"
    sample = rig.sample("command", run=script, metrics=WRITTEN)
    # A sync by another process may have written the second file too.
    assert sample["metrics"].get("write_amplification", 2) > 1.9


def test_reads_from_both_halves_of_a_stripe_are_counted(machine):
    rig = Rig(machine.provision(LOOPS, recipe={**MIRROR, "mkfs": "-d raid0"}))
    rig.tools = {"fio": {"path": shutil.which("fio"), "version": "3.33", "fence_fix": True}}
    sample = rig.sample(
        "fio", options={"rw": "read", "bs": 65536, "size": 8 * MIB, "direct": True, "rate": "40m"}
    )
    assert sample["proof"]["reached_read"] == pytest.approx(sample["proof"]["direct_read"], rel=0.05)
    assert sample["metrics"]["device_read"] == pytest.approx(8 * MIB, rel=0.05)
    assert "cached" not in sample["flags"]


@pytest.mark.parametrize("kind", ["xfs", "ext4"])
def test_the_log_s_device_is_counted_and_tuned(machine, kind):
    rig = Rig(machine.provision(LOOPS, recipe={"type": kind, "log": "64m"}))
    data, log = rig.mounted["devices"]
    queues = f"/sys/block/{{{Path(data).name},{Path(log).name}}}/queue"
    script = f"for n in $(seq 50); do touch $n; sync $n; done; cat {queues}/{{scheduler,read_ahead_kb}}"
    before = written_by(log)
    host = {"queue": {"scheduler": "mq-deadline", "read_ahead_kb": 52}}
    sample = rig.sample("command", run=script, host=host)
    counts = sample["phases"][0]["counts"]
    assert 50 * 512 <= counts["log.written"] <= written_by(log) - before
    assert counts["log.written"] <= sample["metrics"]["device_written"]
    said = sample["raw"][0]["stdout"].split()
    assert said.count("[mq-deadline]") == said.count("52") == 2


def test_a_fuse_server_s_cpu_time_is_the_sample_s_own(machine):
    bindfs = {"fuse": {"run": 'bindfs -f "$FSRIG_LOWER" "$FSRIG_UPPER"'}}
    rig = Rig(machine.provision(LOOPS, recipe={"type": "ext4", "over": [bindfs]}))
    # With the remount of a cold cache, the server is not the one that the block began with.
    script = "dd if=/dev/zero of=f bs=4k count=20000 conv=fsync"
    metrics = {"operations": {"pattern": r"(\d+)\+0 records out"}}
    sample = rig.sample("command", run=script, metrics=metrics, cache="cold", watches_others=True)
    counts = sample["phases"][0]["counts"]
    assert counts["server_time"] >= 0.05
    assert "bindfs" not in str(sample["proof"]["others"])
    used = sum(counts[f"{it}_time"] for it in ("own_user", "own_system", "kernel_thread", "server"))
    assert sample["metrics"]["cpu_per_op"] == pytest.approx(used / 20000)
