"""Whether a sample on a raw device agrees with the same job run by hand. Run it as root.

python -m benchmarks.raw_device [PAIRS]
"""

from __future__ import annotations

import json
import math
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from scipy import stats

from tests.support.samples import Rig
from tests.support.storage import Machine

LOOP = {"name": "t", "kind": "loop", "size": "64m"}
# As a vendor would write them. DEVICE is a name that no host has.
HEAD, DEVICE = "[job]\ndirect=1\nbs=4k\n", "/dev/fsrig-absent"
TIMED = "time_based\nruntime=1\n"
JOBS = {
    "randread, psync": f"rw=randread\nioengine=psync\n{TIMED}",
    "randwrite, libaio at depth 16": f"rw=randwrite\nioengine=libaio\niodepth=16\noverwrite=1\n{TIMED}",
    "randtrim": "rw=randtrim\nnumber_ios=4000\n",
}


def by_hand(device: str, job: str) -> float:
    subprocess.run(["blkdiscard", "-f", device], check=True, capture_output=True)
    fill = ["--name=fill", f"--filename={device}", "--rw=write", "--bs=1m", "--direct=1"]
    subprocess.run(["fio", *fill], check=True, capture_output=True)
    text = f"{HEAD}{job}filename={device}\n".encode()
    (entry,) = json.loads(subprocess.check_output(["fio", "--output-format=json", "-"], input=text))["jobs"]
    return float(sum(entry[side]["iops"] for side in ("read", "write", "trim")))


def by_fsrig(rig: Rig, job: str) -> float:
    sample = rig.sample("fio", job=f"{HEAD}{job}filename={DEVICE}\n", options={"relocate": True})
    assert sample["status"] == "ok", sample["reason"]
    return float(sample["metrics"]["iops"])


def log_ratio(machine: Machine, job: str, hand_first: bool) -> float:
    """fsrig's rate over the rate by hand, each on a device that is trimmed and then filled."""
    rates = {}
    for is_by_hand in (hand_first, not hand_first):
        rig = Rig(machine.provision(LOOP, recipe="none", fresh=True, claim_others=True))
        rig.tools, rig.state_dir = {"fio": {"path": shutil.which("fio")}}, Path(machine.params["state_dir"])
        rates[is_by_hand] = by_hand(rig.mounted["device"], job) if is_by_hand else by_fsrig(rig, job)
    return math.log(rates[False] / rates[True])


def main(pairs: int = 12) -> None:
    with tempfile.TemporaryDirectory(prefix="fsrig-test-") as folder:
        machine = Machine(Path(folder))
        try:
            for name, job in JOBS.items():
                logs = [log_ratio(machine, job, number % 2 == 0) for number in range(pairs)]
                mean, half = statistics.mean(logs), stats.sem(logs) * stats.t.ppf(0.975, pairs - 1)
                low, high = math.exp(mean - half), math.exp(mean + half)
                print(f"| {name} | {math.exp(mean):.2f} | {low:.2f} to {high:.2f} |", flush=True)
        finally:
            machine.teardown()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
