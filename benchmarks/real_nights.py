"""The nightly gate on real runs of fio on a loop file: unchanged ones, some under load, then a 20% step.

    python -m benchmarks.real_nights FOLDER [PLAN]

PLAN has a letter for each run: u is unchanged, l is unchanged under load, and s is 20% slower. The runs are
added to FOLDER. `disk` reads from the loop device, which a cgroup limits as a disk's speed would; the step
lowers that limit. `cached` is bound by the CPU. It needs root, and the blkio controller of cgroup v1.
"""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support.native import BIN, Lab

PLAN, IOPS, BLKIO = "uuuluuluuluussss", 100, Path("/sys/fs/cgroup/blkio")
READS = {"rw": "randread", "bs": "4k", "size": "8m", "time_based": 1, "runtime": 1}
STUDY = {
    "title": "Nightly reads",
    "rounds": 3,
    "filesystems": ["ext4"],
    "workloads": {
        "disk": {"tool": "fio", "options": {**READS, "direct": 1}},
        "cached": {"tool": "fio", "options": {**READS, "invalidate": 0, "pre_read": 1}},
    },
}


@contextlib.contextmanager
def cgroup() -> Iterator[Path]:
    """For this process and its children alone."""
    home = next(it for it in Path("/proc/self/cgroup").read_text().split() if ":blkio:" in it).split(":/")[1]
    (own := BLKIO / home / f"fsrig-nights-{os.getpid()}").mkdir()
    try:
        (own / "cgroup.procs").write_text(str(os.getpid()))
        yield own
    finally:
        (own.parent / "cgroup.procs").write_text(str(os.getpid()))
        own.rmdir()


@contextlib.contextmanager
def load(processes: int) -> Iterator[None]:
    """Each is in a session of its own, as another user's job would be."""
    busy = [
        subprocess.Popen(["sh", "-c", "while :; do :; done"], start_new_session=True)
        for _ in range(processes)
    ]
    try:
        yield
    finally:
        for process in busy:
            process.kill()
            process.wait()


def main() -> None:
    folder, plan = Path(sys.argv[1]).resolve(), sys.argv[2] if sys.argv[2:] else PLAN
    with cgroup() as group, Lab(bench_disturbed="flag", bench_results=str(folder)) as lab:
        study = lab.write("nightly.yml", json.dumps(STUDY))
        lab.playbook("provision")
        (loop,) = lab._listed("losetup", "NAME,BACK-FILE", "--list")
        device = Path("/sys/block", Path(loop["name"]).name, "dev").read_text().strip()
        for letter in plan:
            name = f"night-{len(list(folder.glob('night-*'))) + 1:02}-{letter}"
            (group / "blkio.throttle.read_iops_device").write_text(
                f"{device} {IOPS * (0.8 if letter == 's' else 1):.0f}"
            )
            with load(len(os.sched_getaffinity(0)) * (letter == "l")):
                lab.bench(study, name)
            gate = lab.run([BIN / "fsrig", "history", folder, "--fail-on-regression"], check=False)
            print(f"{name}: exit {gate.returncode}.", *gate.stdout.partition("\n\n")[0].split(), flush=True)


if __name__ == "__main__":
    main()
