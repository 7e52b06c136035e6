"""A fio job does the same by hand, as `options` and as a job file.

A wrapper around fio observes all three ways alike: the job's system calls, the device's counters, and the
files before and after. Nothing is taken from fio's summary.
"""

import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.samples import Rig, loop_filesystem

pytestmark = pytest.mark.root
KIB = 1024
METADATA = ("filecreate", "filestat", "filedelete", "falloc", "ftruncate")
CALLS = "read,write,pread64,pwrite64,io_submit,fsync,fdatasync,msync,fallocate,ftruncate,openat,unlink,%%stat"
# fio runs exec_prerun after it has laid out its files. The wrapper runs the same script after fio.
SNAPSHOT = """#!/bin/sh
sync -f .
cat /sys/block/{device}/stat >{out}/$1.stat
find . -name 'fsrig.0.*' -exec filefrag -v -b1024 {{}} + >{out}/$1.files
"""
WRAPPER = """#!/bin/sh
case "$*" in *--create_only* | *--enghelp*) exec {fio} "$@";; esac
set -- {fio} --exec_prerun="{out}/snapshot before" "$@"
strace -ff -b execve -qq -y -s1 -e trace={calls} -o {out}/trace "$@"
status=$?
{out}/snapshot after
rm fsrig.prerun.txt
exit $status
"""


def draw(seed):
    """A filesystem, a job's options, and whether a runtime is to repeat the job."""
    pick = random.Random(seed).choice
    kind = ("xfs", "ext4", "btrfs")[seed % 3]
    engine = (pick(["sync", "psync"]), "libaio", "io_uring", "mmap", pick(METADATA))[seed % 5]
    job = {"ioengine": engine, "clocksource": "clock_gettime", **pick([{}, {"runtime": 5}, {"runtime": 5}])}
    if engine in METADATA:
        writes = {"rw": "write"} if engine in ("falloc", "ftruncate") else {}
        return kind, {**job, **writes, "nrfiles": pick([5, 20]), "filesize": 8 * KIB}, False
    job["rw"] = pick(["read", "randread", "randrw", "write", "write", "randwrite", "randwrite"])
    job["bs"], job["nrfiles"], job["direct"] = pick([4, 16, 64]) * KIB, pick([1, 2]), pick([0, 1])
    job["size"] = 16 * job["bs"]
    job["iodepth"] = pick([1, 4, 8]) if engine in ("libaio", "io_uring") else 1
    if job["iodepth"] == 1:
        job.update(pick([{}, {"fsync": 4}, {"fdatasync": 1}]))
    if "write" in job["rw"]:
        files = [{}, {}, {"overwrite": 1}, {"prewrite": True}, {"fallocate": "none"}, {"file_append": 1}]
        job.update(pick(files[:4] if engine == "mmap" else files))
    has_data = "write" not in job["rw"] or engine == "mmap" or "overwrite" in job or "prewrite" in job
    return kind, job, has_data and "runtime" in job


def paced(job, seconds):
    """After two and a half passes the job sleeps through its runtime, so that its work has a fixed amount."""
    pause = {"thinktime": int(seconds * 1e6), "thinktime_blocks": 40, "thinktime_blocks_type": "issue"}
    return {**job, **pause, "runtime": seconds}


def as_text(job, loops, **more):
    lines = {**job, **more, **({"time_based": 1} if loops else {})}
    lines.pop("prewrite", None)
    if "runtime" in lines:
        lines["runtime"] = f"{round(lines['runtime'] * 1000)}ms"
    return "[fsrig]\n" + "".join(f"{name}={value}\n" for name, value in lines.items())


def operations(out):
    """The job's calls on its files, in order, without addresses and data."""
    traces = [path.read_text() for path in out.glob("trace.*")]
    # The process that reads the job file only lays out files.
    calls = "".join(it for it in traces if "job.fio" not in it).splitlines()
    noise = r'0x[0-9a-f]+|"(\\.|[^"])*"\.\.\.|\d+<[^>]*/|AT_FDCWD<[^>]*>|"\./|"| +(?==)'
    return [re.sub(noise, "", call) for call in calls if re.search(r"fsrig\.0\.|^msync", call)]


def files(listing):
    """The length of each file, and the KiB in its written extents."""
    found = {}
    for part in listing.split("File size of ./")[1:]:
        name, _, length = part.split()[:3]
        extents = re.findall(r"^ *\d+:[^:]*:[^:]*: *(\d+):(.*)", part, re.MULTILINE)
        found[name] = int(length), sum(int(size) for size, flags in extents if "unwritten" not in flags)
    return found


def observe(kind, out, run):
    out.mkdir()
    with loop_filesystem(kind, "320M") as mounted:
        for name, text in (("snapshot", SNAPSHOT), ("fio", WRAPPER)):
            device = Path(mounted["device"]).name
            (out / name).write_text(text.format(out=out, device=device, fio=shutil.which("fio"), calls=CALLS))
            (out / name).chmod(0o755)
        run(mounted, out / "fio")
    before, after = (list(map(int, (out / f"{it}.stat").read_text().split())) for it in ("before", "after"))
    return {
        "operations": operations(out),
        "files": [files((out / f"{it}.files").read_text()) for it in ("before", "after")],
        "read": 512 * (after[2] - before[2]),
        "written": 512 * (after[6] - before[6]),
    }


def three_ways(kind, job, loops, out):
    def by_hand(mounted, fio):
        text = as_text(job, loops, **({"overwrite": 1} if "prewrite" in job else {}))
        (fio.parent / "job.fio").write_text(text)
        subprocess.run([fio, fio.parent / "job.fio"], cwd=mounted["scratch"], check=True, capture_output=True)

    def sample(**workload):
        def run(mounted, fio):
            rig = Rig(mounted)
            rig.tools = {"fio": {"path": str(fio), "version": "3.33", "fence_fix": True}}
            taken = rig.sample("fio", **workload)
            assert taken["status"] in ("ok", "too-fast"), taken["reason"]

        return run

    own = {name: job[name] for name in job.keys() & {"prewrite"}}
    ways = {
        "hand": by_hand,
        "options": sample(options=job),
        "job": sample(job=as_text(job, loops), options=own),
    }
    out.mkdir()
    return [observe(kind, out / name, run) for name, run in ways.items()]


def differences(kind, hand, other):
    """Each way has a list of observations. The counters must agree in some pair of them."""
    found = [name for name in ("operations", "files") if hand[-1][name] != other[-1][name]]
    # The filesystem's own metadata is not repeatable to the block. btrfs writes two copies of 16 KiB nodes.
    slack = (128 if kind == "btrfs" else 16) * KIB
    return found + [
        name
        for name in ("read", "written")
        if all(abs(one[name] - two[name]) > slack + one[name] / 50 for one in hand for two in other)
    ]


def check(kind, job, loops, tmp_path):
    """The counters vary by hand too, with the timing of commits and writeback, and when something probes the
    device. A busy machine may not finish a paced job in time. A fault shows in every attempt.
    """
    attempts = []
    for number, seconds in enumerate((0.5, 1, 2, 3)):
        attempts.append(
            three_ways(kind, paced(job, seconds) if loops else job, loops, tmp_path / str(number))
        )
        hand, *others = zip(*attempts)
        if not any(found := [differences(kind, hand, other) for other in others]):
            break
    counters = [[(it["read"], it["written"]) for it in way] for way in (hand, *others)]
    assert hand[-1]["operations"]
    assert found == [[], []], (kind, job, counters)
    return hand[-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "seed", [it if it < 10 else pytest.param(it, marks=pytest.mark.long) for it in range(200)]
)
def test_a_drawn_job_does_the_same_in_all_three_ways(seed, tmp_path):
    check(*draw(seed), tmp_path)


def test_synced_writes_to_a_new_file_are_first_writes(tmp_path):
    job = {"ioengine": "sync", "rw": "write", "size": 256 * KIB, "fdatasync": 1, "runtime": 5}
    hand = check("ext4", job, False, tmp_path)
    assert hand["files"] == [{"fsrig.0.0": (256 * KIB, 0)}, {"fsrig.0.0": (256 * KIB, 256)}]
    # Each write converts an extent, so its sync writes metadata too. An overwrite's would not.
    assert hand["written"] > 1.5 * 256 * KIB
