"""Writing an SSD until it is steady, after SNIA's Performance Test Specification.

The drive is trimmed, filled twice in order, and then written at random in rounds. Each call does one short
step, which passes the safety rule and ends with fsrig's label, so the work can stop and resume at any step.
"""

from __future__ import annotations

import statistics
import time
from typing import Sequence

from .. import stack
from ..errors import FsrigError, SampleError
from ..linux.devices import Device
from ..process import run
from ..records import Target
from ..safety import drive_state, rule
from ..safety.rule import Params
from ..safety.state import DriveProgress, Preconditioned, Records
from ..targets import stacks
from ..tools.fio import output
from ..units import KIB

FILLS, FILL_BLOCK = 2, 128 * KIB
# SNIA's limits on the last rounds, as shares of their mean.
WINDOW, MOST_RANGE, MOST_SLOPE = 5, 0.2, 0.1
# Five rounds then write more than any drive has to spare, so they cannot all come before its cleaning starts.
ROUND_SHARE, ROUND_SECONDS = 0.25, 1800
ROUND_BLOCK, ROUND_JOBS = 4 * KIB, 4
STEP_SECONDS = 120


def excursions(rates: Sequence[float]) -> tuple[float, float]:
    """Over the last rounds: the range of the rates, and that of their fitted line, as shares of the mean."""
    window = rates[-WINDOW:]
    mean, places = statistics.mean(window), [place - (WINDOW - 1) / 2 for place in range(WINDOW)]
    slope = sum(place * rate for place, rate in zip(places, window)) / sum(place**2 for place in places)
    return (max(window) - min(window)) / mean, abs(slope) * (WINDOW - 1) / mean


def is_steady(rates: Sequence[float]) -> bool:
    if len(rates) < WINDOW:
        return False
    spread, slope = excursions(rates)
    return spread <= MOST_RANGE and slope <= MOST_SLOPE


def _left_to_fill(drive: DriveProgress) -> int:
    return FILLS * drive["size"] - drive["filled"]


def _left_in_round(drive: DriveProgress) -> int:
    """For each of its jobs."""
    left = max(drive["size"] * ROUND_SHARE - drive["round_bytes"], 0)
    return int(left / ROUND_JOBS / ROUND_BLOCK) * ROUND_BLOCK if drive["round_seconds"] < ROUND_SECONDS else 0


def is_done(record: Preconditioned, state: str) -> bool:
    drives = record["drives"]
    if any(map(_left_to_fill, drives)):
        return False
    return state == "written" or all(is_steady(drive["iops"]) for drive in drives)


def step(params: Params) -> tuple[Preconditioned, bool]:
    """Do the next step, unless this run's work is done. Returns the record, and whether it wrote."""
    target: Target = params["devices"][params["target"]]
    name, paths, records = target["name"], target["devices"], Records(params["state_dir"])
    record = drive_state.current(target, records)
    is_ready = record and record["run"] == params["run"] and is_done(record, target["precondition"])
    if record and is_ready and all(it.is_own for it in rule.assess_all(name, paths, params, replay=True)):
        return record, False

    # As for a block. It voids the record if someone else has used the devices.
    block = {"recipe": {"type": "none", "count": len(paths)}, "fresh": True, "claim_others": True}
    stacks.bring_up({**params, **block, "skip_unsupported": False}, False)
    try:
        record = drive_state.current(target, records)
        if not record or record["run"] != params["run"]:
            record = _begin(target, params["run"])
        began = time.monotonic()
        (_fill if any(map(_left_to_fill, record["drives"])) else _write_round)(record, target, params["fio"])
        record["seconds"] += time.monotonic() - began
    finally:
        stack.unwind(name, params)
    drive_state.save(target, records, record)
    return record, True


def _begin(target: Target, run_id: str) -> Preconditioned:
    devices = [Device.at(path) for path in target["devices"]]
    return Preconditioned(
        run=run_id,
        identities=drive_state.identities(target),
        began=time.time(),
        seconds=0,
        commands={},
        drives=[
            DriveProgress(
                size=device.size // FILL_BLOCK * FILL_BLOCK,
                trimmed=run(["blkdiscard", device.path], ok=None).returncode == 0,
                filled=0,
                iops=[],
                round_bytes=0,
                round_seconds=0,
            )
            for device in devices
        ],
    )


def _fill(record: Preconditioned, target: Target, fio: str) -> None:
    drives, jobs = record["drives"], {}
    for number, drive in enumerate(drives):
        if _left_to_fill(drive):
            offset = drive["filled"] % drive["size"]
            jobs[number] = [f"--offset={offset}", f"--size={drive['size'] - offset}"]
    options = ["--rw=write", f"--bs={FILL_BLOCK}"]
    for number, (written, _) in _write(record, "fill", target, fio, options, jobs).items():
        drives[number]["filled"] += written


def _write_round(record: Preconditioned, target: Target, fio: str) -> None:
    drives = record["drives"]
    jobs = {number: [f"--io_size={left}"] for number, left in enumerate(map(_left_in_round, drives)) if left}
    options = ["--rw=randwrite", f"--bs={ROUND_BLOCK}", f"--numjobs={ROUND_JOBS}", "--norandommap"]
    # Every step must write other blocks, and the default generator has only 32 bits.
    options += ["--randrepeat=0", "--random_generator=tausworthe64"]
    for number, (written, seconds) in _write(record, "round", target, fio, options, jobs).items():
        drives[number]["round_bytes"] += written
        drives[number]["round_seconds"] += seconds
    for drive in drives if not any(map(_left_in_round, drives)) else ():
        drive["iops"].append(round(drive["round_bytes"] / ROUND_BLOCK / drive["round_seconds"], 1))
        drive["round_bytes"] = drive["round_seconds"] = 0


def _write(
    record: Preconditioned,
    phase: str,
    target: Target,
    fio: str,
    options: list[str],
    jobs: dict[int, list[str]],
) -> dict[int, tuple[int, float]]:
    """Run a job on each of these devices at once. Returns the bytes and the seconds of each."""
    argv = [fio, "--output-format=json", "--allow_file_create=0", "--ioengine=libaio", "--iodepth=32"]
    argv += ["--direct=1", "--refill_buffers", "--group_reporting", f"--runtime={STEP_SECONDS}", *options]
    for number, own in jobs.items():
        argv += [f"--name={number}", "--new_group", "--filename", target["devices"][number], *own]
    record["commands"].setdefault(phase, argv)
    done = run(argv, ok=None)
    try:
        entries = output.entries(done.stdout, done.stderr, done.returncode)
    except SampleError as error:
        raise FsrigError(
            f'target "{target["name"]}" could not be preconditioned: {error} See dmesg, and run this again.'
        ) from None
    return {
        int(it["jobname"]): (it["write"]["io_bytes"], max(it["write"]["runtime"], 1) / 1000) for it in entries
    }
