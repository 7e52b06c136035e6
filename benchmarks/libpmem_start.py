"""A 1 s libpmem read of 1 GiB at 256 B with two jobs: an fsrig sample against the stock fio.

Run as root, from the checkout: python -m benchmarks.libpmem_start
Both sides use the same written files on one loop device, with PMEM_IS_PMEM_FORCE=1.
"""

import shutil
import statistics
import subprocess
import sys
import time

from tests.support.samples import Rig, loop_filesystem
from tests.support.tools import installed

ROUNDS = 3
TARGET = 0.15
ENV = {"PMEM_IS_PMEM_FORCE": "1"}
OPTIONS = {"ioengine": "libpmem", "rw": "randread", "bs": 256, "size": 2**30, "numjobs": 2, "runtime": 1}


def stock_seconds(fio, sample):
    """The sample's own job file, in the sample's own folder."""
    (job,) = sample["files"].values()
    folder = sample["commands"][0]["cwd"]
    started = time.monotonic()
    subprocess.run([fio, "-"], input=job, text=True, cwd=folder, env=ENV, check=True, capture_output=True)
    return time.monotonic() - started


def main():
    stock = shutil.which("fio") or sys.exit("Install the distribution's fio, to compare with.")
    ours, theirs, first = [], [], []
    with loop_filesystem("xfs", "3G") as mounted:
        rig = Rig(mounted)
        rig.tools = installed("fio-libpmem")
        for _ in range(ROUNDS):
            *samples, _ = rig.block("fio", [{}, {}], options={**OPTIONS, "filename": "data"}, env=ENV)
            if any(sample["status"] != "ok" for sample in samples):
                sys.exit(f"A sample failed: {[sample['reason'] for sample in samples]}")
            first.append(samples[0]["seconds"])
            ours.append(samples[1]["seconds"])
            theirs.append(stock_seconds(stock, samples[1]))
    for name, times in (("stock fio", theirs), ("fsrig", ours), ("fsrig, first of a block", first)):
        print(f"{name:24} {statistics.median(times):6.2f} s  ({min(times):.2f} to {max(times):.2f})")
    ratio = statistics.median(ours) / statistics.median(theirs)
    print(f"{'ratio':24} {ratio:6.3f}    (target: at most {TARGET})")
    return int(ratio > TARGET)


if __name__ == "__main__":
    sys.exit(main())
