"""What others took of a sample's CPUs and device. docs/disturbance.md gives the method.

The counters are read before and after a timed phase, so watching costs the phase nothing.
"""

from __future__ import annotations

import contextlib
import os
import resource
import time
from collections import Counter
from pathlib import Path
from typing import Iterable, Iterator, Mapping, Sequence

from ..records import Cpu, Disturbance
from .devices import Device
from .processes import Usage, usages

FLAG = "disturbed"
FLAGGED_SHARE = 0.1
# A smaller share is within the counters' resolution, or is any host's background activity.
_LEAST_SECONDS, _LEAST_BYTES = 0.1, 1 << 20
# A sample that uses little CPU can lose little time to other processes.
_MOST_DELAY = 10
_SECTOR = 512


class Neighbours:
    """Adds up the phases of one sample. Its own processes are this one and all beneath it."""

    def __init__(self, cpus: Sequence[int], host: Sequence[Cpu], device: str) -> None:
        # A neighbour on a core's other thread takes the core too.
        cores = {(each["socket"], each["core"]) for each in host if each["cpu"] in cpus}
        self._cpus = {each["cpu"] for each in host if (each["socket"], each["core"]) in cores}
        # A filesystem in memory has none.
        self._device = Device.at(device) if Path(device).is_block_device() else None
        self._totals: Counter[str] = Counter()
        self._ticks: Counter[str] = Counter()
        self._traffic: Counter[str] = Counter()

    @contextlib.contextmanager
    def watching(self) -> Iterator[dict[str, float]]:
        """Yields a mapping that is filled in at the end with the use of the sample and of kernel threads."""
        used: dict[str, float] = {}
        spent = time.process_time()
        processes, ended, counters = usages(), _children(), self._counters()
        yield used
        self._totals.update({name: value - counters[name] for name, value in self._counters().items()})
        after = usages()
        used.update(_own_use(processes, after, [now - then for then, now in zip(ended, _children())]))
        self._attribute(processes, after)
        # Reading the counters must not count as the sample's own use.
        self._totals["own"] -= round((time.process_time() - spent) * os.sysconf("SC_CLK_TCK"))

    def _counters(self) -> dict[str, int]:
        names = {f"cpu{cpu}" for cpu in self._cpus}
        lines = (line.split() for line in Path("/proc/stat").read_text().splitlines())
        rows = [[int(value) for value in line[1:9]] for line in lines if line[0] in names]
        found = {
            "nanoseconds": time.monotonic_ns(),
            "busy": sum(user + nice + system for user, nice, system, *_ in rows),
            "steal": sum(row[7] for row in rows),
        }
        if self._device:
            beneath = _disks_beneath(self._device)
            disks = [each for each in Device.all() if (each.sysfs / "device").exists()]
            found["target"] = _traffic([self._device])
            found["beneath"] = _traffic(beneath)
            found["elsewhere"] = _traffic(each for each in disks if each not in beneath)
        return found

    def _attribute(
        self, before: Mapping[tuple[int, int], Usage], after: Mapping[tuple[int, int], Usage]
    ) -> None:
        earlier = {pid: it for (pid, _), it in before.items()}
        now = {pid: it for (pid, _), it in after.items()}
        living = {pid for pid, _ in before.keys() & after.keys()}
        ticks = Counter({pid: it.ticks for pid, it in now.items()})
        traffic = Counter({pid: it.traffic for pid, it in now.items()})
        for pid, it in earlier.items():
            # When a process is reaped, its whole CPU time is added to its parent's.
            heir = next((each for each in _lineage(pid, earlier) if each in living), 1)
            ticks[heir] -= it.ticks
            traffic[heir] -= it.traffic
        for pid in (+ticks).keys() | (+traffic).keys():
            used, moved, name = max(0, ticks[pid]), max(0, traffic[pid]), f"{now[pid].name} (pid {pid})"
            if now[pid].is_kernel:
                self._totals["kernel"] += used * (now[pid].cpu in self._cpus)
            elif os.getpid() in _lineage(pid, now):
                self._totals.update(own=used, own_traffic=moved)
            else:
                self._ticks[name] += used * self._may_compete(pid)
                self._traffic[name] += moved

    def _may_compete(self, pid: int) -> bool:
        try:
            return bool(os.sched_getaffinity(pid) & self._cpus)
        except OSError:
            return True

    def result(self) -> Disturbance:
        """The nonzero shares that others took. Each is measured in two ways, and the lower is used."""
        total, hertz = self._totals, os.sysconf("SC_CLK_TCK")
        own, one_cpu = max(0, total["own"]), total["nanoseconds"] * hertz / 1e9
        found = Disturbance()

        def share(taken: float) -> float:
            taken = min(taken, _MOST_DELAY * own)
            return round(taken / max(own + taken, one_cpu), 3) if taken >= _LEAST_SECONDS * hertz else 0.0

        if cpu := share(min(sum(self._ticks.values()), total["busy"] - own - total["kernel"])):
            found["cpu"], found["cpu_by"] = cpu, self._ticks.most_common(1)[0][0]
        if steal := share(total["steal"] * own / max(own, total["busy"], 1)):
            found["steal"] = steal
        traffic = max(total["target"], total["beneath"])
        taken = min(sum(self._traffic.values()) - total["elsewhere"], traffic - total["own_traffic"])
        if taken >= _LEAST_BYTES and total["target"]:
            found["device"] = round(taken / traffic, 3)
            found["device_by"] = self._traffic.most_common(1)[0][0]
        return found


def _children() -> tuple[float, float, int]:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime, used.ru_stime, used.ru_minflt + used.ru_majflt


def _own_use(
    before: Mapping[tuple[int, int], Usage], after: Mapping[tuple[int, int], Usage], ended: Sequence[float]
) -> dict[str, float]:
    """The sample's use. `ended` is that of reaped children. The runner's own use is left out."""
    hertz, own = os.sysconf("SC_CLK_TCK"), list(ended)
    for sign, scan in ((-1, before), (1, after)):
        by_pid = {pid: it for (pid, _), it in scan.items()}
        for it in by_pid.values():
            if os.getpid() in _lineage(it.parent, by_pid):
                used = it.user_ticks / hertz, (it.ticks - it.user_ticks) / hertz, it.faults
                own = [total + sign * each for total, each in zip(own, used)]
    kernel = (
        it.ticks - (before[key].ticks if key in before else 0) for key, it in after.items() if it.is_kernel
    )
    names = ("own_user_time", "own_system_time", "own_faults")
    return {**{name: max(0, it) for name, it in zip(names, own)}, "kernel_thread_time": sum(kernel) / hertz}


def sentence(found: Disturbance) -> str:
    """The text of the flag, or nothing where others took too little to raise it."""
    said, cpu, steal, device = [], found.get("cpu", 0), found.get("steal", 0), found.get("device", 0)
    if cpu and cpu + steal >= FLAGGED_SHARE:
        said.append(f"Others took {cpu:.0%} of its CPU time, most of all {found['cpu_by']}.")
    if steal and cpu + steal >= FLAGGED_SHARE:
        said.append(f"The hypervisor stole {steal:.0%} of its CPU time.")
    if device >= FLAGGED_SHARE:
        said.append(f"Others made {device:.0%} of its device's traffic, most of all {found['device_by']}.")
    return " ".join(said)


def _lineage(pid: int, processes: Mapping[int, Usage]) -> list[int]:
    """The process and its ancestors."""
    found: list[int] = []
    while pid in processes and pid not in found:
        found.append(pid)
        pid = processes[pid].parent
    return found


def _disks_beneath(device: Device) -> set[Device]:
    """The disks under a device, found through partitions, arrays and loop files."""
    lower = device.members
    # The file may be deleted, or on a filesystem that has no device.
    with contextlib.suppress(OSError):
        if path := device.disk.backing_file:
            number = Path(path).stat().st_dev
            lower = [
                Device(Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}").resolve(strict=True))
            ]
    return {disk for each in lower for disk in _disks_beneath(each)} or {device.disk}


def _traffic(devices: Iterable[Device]) -> int:
    rows = (each.read("stat").split() for each in devices)
    return sum(int(row[2]) + int(row[6]) for row in rows if row) * _SECTOR
