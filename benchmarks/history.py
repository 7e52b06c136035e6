"""What `fsrig history` costs for 365 made-up nights of 20 results. Give a folder to keep the nights there."""

import math
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.model import Sample

from tests.support.counters import phase
from tests.support.nights import created, offset
from tests.support.reports import small_study
from tests.support.synthetic import environment, make_run

NIGHTS = 365


def make(folder: Path) -> None:
    """XFS is 20% slower at 4k from night 100 to 129, and ext4 15% faster from night 250 on."""
    study = small_study(workload={"matrix": {"bs": [4096, 65536], "threads": [1, 2, 4, 8, 16]}})
    draw = random.Random(1)
    for night in range(NIGHTS):
        luck: dict[object, float] = {}

        def measure(sample: Sample, night: int = night, luck: dict[object, float] = luck) -> None:
            level = 1.3 if sample.filesystem == "xfs" else 1.15 if night >= 250 else 1
            level *= (
                0.8 if (sample.filesystem, sample.point["bs"]) == ("xfs", 4096) and 100 <= night < 130 else 1
            )
            mean = luck.setdefault((sample.filesystem, sample.key), offset(draw, 0.03, False))
            rate = 5000 * sample.point["threads"] ** 0.6 * level * math.exp(draw.gauss(mean, 0.01))
            sample.metrics, sample.phases = {"rate": rate}, [phase(10 * rate, draw, 0.02)]

        hosts = {"alpha": environment(kernel=f"6.{8 + night // 70}.0-rc{1 + night % 70 // 10}")}
        with mock.patch("os.fsync"):
            make_run(folder / f"night-{night:03}", study, measure, hosts, created=created(night))


def main() -> None:
    folder = Path(sys.argv[1] if sys.argv[1:] else tempfile.mkdtemp())
    if not (folder / "night-000").exists():
        # A child's peak memory counts this process's, so the runs are made in another.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(make, folder).result()
    began = time.monotonic()
    process = subprocess.Popen([Path(sys.executable).with_name("fsrig"), "history", folder])
    _, status, usage = os.wait4(process.pid, 0)
    print(
        f"Exit status {status}. {time.monotonic() - began:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of "
        f"CPU, {usage.ru_maxrss / 1024:.0f} MiB in the largest process. The page has "
        f"{(folder / 'history.html').stat().st_size / 1e6:.1f} MB."
    )
    if not sys.argv[1:]:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
