"""What others took of a sample's CPUs and device. docs/explanation/method.md gives the method.

The counters are read before and after a timed phase, so watching costs the phase nothing.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import resource
import select
import time
from collections import Counter
from pathlib import Path
from typing import Callable, Iterable, Iterator, Mapping, Sequence

from ..files import read_text
from ..records import Cpu, Disturbance
from .devices import Device, sectors
from .processes import Usage, usages
from .stack_devices import SECTOR, StackDevices, moved_by

FLAG = "disturbed"
FLAGGED_SHARE = 0.1
# A smaller share is within the counters' resolution, or is any host's background activity.
_LEAST_SECONDS, _LEAST_BYTES = 0.1, 1 << 20
# A sample that uses little CPU can lose little time to other processes.
_MOST_DELAY = 10
STAT, SCHEDSTAT, PRESSURE = Path("/proc/stat"), Path("/proc/schedstat"), Path("/proc/pressure/cpu")


class Neighbours:
    """Adds up the phases of one sample. Its own processes are this one, its stack's, and all beneath them.

    `servers` gives the processes of the stack's layers, such as a FUSE server.
    """

    def __init__(
        self,
        cpus: Sequence[int],
        host: Sequence[Cpu],
        stack: StackDevices,
        servers: Callable[[], Sequence[int]] = list,
    ) -> None:
        # A neighbour on a core's other thread takes the core too.
        cores = {each["core"] for each in host if each["cpu"] in cpus}
        self._cores = [{each["cpu"] for each in host if each["core"] == core} for core in cores]
        self._cpus = {cpu for core in self._cores for cpu in core}
        self._stack, self._list_servers = stack, servers
        self._servers: set[int] = set()
        self._devices = [it for each in (*stack.top, *stack.bottom) for it in _with_lower(each)]
        self._totals: Counter[str] = Counter()
        self._ticks: Counter[str] = Counter()
        self._traffic: Counter[str] = Counter()
        # How many of the sample's cores each of the other processes may run on.
        self._reach: dict[str, int] = {}
        # The bytes that an md array read for a check or a rebuild.
        self._syncs: Counter[str] = Counter()

    @contextlib.contextmanager
    def watching(self) -> Iterator[dict[str, float]]:
        """Yields a mapping that is filled in at the end with the use of the sample and of kernel threads."""
        used: dict[str, float] = {}
        spent = time.process_time()
        self._servers = set(self._list_servers())
        processes, ended, counters = usages(), _children(), self._counters()
        with _watching_arrays(dict.fromkeys(self._devices)) as syncing:
            yield used
        change = {name: value - counters[name] for name, value in self._counters().items()}
        self._totals.update(change)
        if syncing:
            self._syncs[syncing[0]] += max(0, change["beneath_read"] - change["target_read"])
        after = usages()
        reaped = [now - then for then, now in zip(ended, _children())]
        used.update(_own_use(processes, after, reaped, self._servers))
        self._attribute(processes, after)
        # Reading the counters must not count as the sample's own use.
        self._totals["own"] -= round((time.process_time() - spent) * os.sysconf("SC_CLK_TCK"))

    def _counters(self) -> dict[str, int]:
        names = {f"cpu{cpu}" for cpu in self._cpus}
        times, queues = (
            {
                line[0]: [int(value) for value in line[1:]]
                for line in map(str.split, read_text(path).splitlines())
                if line[0] in names
            }
            for path in (STAT, SCHEDSTAT)
        )
        found = {name: user + nice + system for name, (user, nice, system, *_) in times.items()}
        found.update(
            busy=sum(found.values()),
            steal=sum(row[7] for row in times.values()),
            nanoseconds=time.monotonic_ns(),
        )
        if queues:
            found["waited_nanoseconds"] = sum(row[7] for row in queues.values())
        elif some := read_text(PRESSURE).split():
            found["stalled_nanoseconds"] = int(some[4].partition("=")[2]) * 1000
        for name, (read, written) in self._moved().items() if self._devices else ():
            found[name], found[f"{name}_read"] = read + written, read
        return found

    def _moved(self) -> dict[str, tuple[int, int]]:
        """The bytes read and written: by the stack's top, with a mirror's counted once; by its bottom
        devices; by the disks beneath those; and by all other disks.
        """
        beneath = {each.disk for each in self._devices if not _lower(each)}
        disks = {each for each in Device.all() if (each.sysfs / "device").exists()}
        top, bottom = moved_by(self._stack.top), moved_by(self._stack.bottom)
        read, written = top or bottom or (0, 0)
        found = {"target": (read, written // self._stack.copies), "bottom": bottom or (read, written)}
        for name, devices in (("beneath", beneath), ("elsewhere", disks - beneath)):
            read, written = sectors(it for each in devices for it in each.counted_by)
            found[name] = read * SECTOR, written * SECTOR
        return found

    def _attribute(
        self, before: Mapping[tuple[int, int], Usage], after: Mapping[tuple[int, int], Usage]
    ) -> None:
        earlier = {pid: it for (pid, _), it in before.items()}
        now = {pid: it for (pid, _), it in after.items()}
        living = {pid for pid, _ in before.keys() & after.keys()}
        ticks = Counter({pid: it.ticks for pid, it in now.items()})
        traffic = Counter({pid: it.traffic for pid, it in now.items()})
        reads = Counter({pid: it.read for pid, it in now.items()})
        for pid, it in earlier.items():
            # When a process is reaped, its whole CPU time is added to its parent's.
            reaper = next((each for each in _lineage(pid, earlier) if each in living), 1)
            ticks[reaper] -= it.ticks
            traffic[reaper] -= it.traffic
            reads[reaper] -= it.read
        for pid in (+ticks).keys() | (+traffic).keys():
            used, moved, name = max(0, ticks[pid]), max(0, traffic[pid]), f"{now[pid].name} (pid {pid})"
            if now[pid].is_kernel:
                self._totals["kernel"] += used * (now[pid].cpu in self._cpus)
            elif {os.getpid(), *self._servers}.intersection(_lineage(pid, now)):
                self._totals.update(own=used, own_traffic=moved)
            else:
                if reach := self._cores_for(pid):
                    self._ticks[name] += used
                    self._reach[name] = reach
                self._traffic[name] += moved
                self._totals["others_read"] += max(0, reads[pid])

    def _cores_for(self, pid: int) -> int:
        try:
            allowed = os.sched_getaffinity(pid)
        except OSError:
            allowed = self._cpus
        return sum(bool(core & allowed) for core in self._cores)

    def _contended(self, elapsed: float) -> float:
        """The most ticks that the sample can have lost. A neighbour that finds an idle core costs nothing."""
        total = self._totals
        # Two threads of a core slow each other down while both run, although neither waits.
        together = sum(
            total[f"cpu{one}"] * total[f"cpu{other}"] / elapsed
            for core in self._cores
            for one, other in itertools.combinations(core, 2)
        )
        if "waited_nanoseconds" in total:
            return total["waited_nanoseconds"] * elapsed / total["nanoseconds"] + together
        # Without CONFIG_SCHEDSTATS, weight each neighbour by the load on the cores that it may use.
        weighted = sum(
            used * min(1, total["busy"] / (self._reach[name] * elapsed)) for name, used in self._ticks.items()
        )
        if "stalled_nanoseconds" not in total:
            return weighted
        # Pressure is the mean of the waiting over all of the host's busy CPUs.
        waited = total["stalled_nanoseconds"] * (os.cpu_count() or 1)
        return min(weighted, waited * elapsed / total["nanoseconds"] + together)

    def _added(self) -> int:
        """The bytes that the stack's layers added. Others can read a bottom device, but not write to it."""
        total = self._totals
        read = total["bottom_read"] - total["target_read"]
        foreign = max(0, total["others_read"] - total["elsewhere_read"]) + sum(self._syncs.values())
        return max(0, total["bottom"] - total["target"] - read) + max(0, read - foreign)

    def result(self) -> Disturbance:
        """The nonzero shares that others took. Each has several upper bounds, and the lowest is used."""
        total, hertz = self._totals, os.sysconf("SC_CLK_TCK")
        own, one_cpu = max(0, total["own"]), total["nanoseconds"] * hertz / 1e9
        found = Disturbance()

        def share(taken: float) -> float:
            taken = min(taken, _MOST_DELAY * own)
            return round(taken / max(own + taken, one_cpu), 3) if taken >= _LEAST_SECONDS * hertz else 0.0

        unexplained = total["busy"] - own - total["kernel"]
        if one_cpu and (cpu := share(min(sum(self._ticks.values()), unexplained, self._contended(one_cpu)))):
            found["cpu"], found["cpu_by"] = cpu, self._ticks.most_common(1)[0][0]
        if steal := share(total["steal"] * own / max(own, total["busy"], 1)):
            found["steal"] = steal
        traffic = max(total["target"], max(total["bottom"], total["beneath"]) - self._added())
        taken = min(sum(self._traffic.values()) - total["elsewhere"], traffic - total["own_traffic"])
        who = self._syncs + self._traffic if taken > 0 else self._syncs
        taken = max(0, taken) + sum(self._syncs.values())
        if taken >= _LEAST_BYTES and total["target"]:
            found["device"] = round(min(1, taken / traffic), 3)
            found["device_by"] = who.most_common(1)[0][0]
        return found


def _children() -> tuple[float, float, int]:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime, used.ru_stime, used.ru_minflt + used.ru_majflt


def _own_use(
    before: Mapping[tuple[int, int], Usage],
    after: Mapping[tuple[int, int], Usage],
    ended: Sequence[float],
    servers: set[int],
) -> dict[str, float]:
    """The sample's use. `ended` is that of reaped children. The runner's own use is left out."""
    hertz, own, served = os.sysconf("SC_CLK_TCK"), list(ended), 0
    for sign, scan in ((-1, before), (1, after)):
        by_pid = {pid: it for (pid, _), it in scan.items()}
        for pid, it in by_pid.items():
            if servers and servers.intersection(_lineage(pid, by_pid)):
                served += sign * it.ticks
            elif os.getpid() in _lineage(it.parent, by_pid):
                used = it.user_ticks / hertz, (it.ticks - it.user_ticks) / hertz, it.faults
                own = [total + sign * each for total, each in zip(own, used)]
    kernel = (
        it.ticks - (before[key].ticks if key in before else 0) for key, it in after.items() if it.is_kernel
    )
    names = ("own_user_time", "own_system_time", "own_faults")
    found = {name: max(0, it) for name, it in zip(names, own)}
    # Also without a server, so that a side with one can be compared with it.
    return {**found, "kernel_thread_time": sum(kernel) / hertz, "server_time": max(0, served) / hertz}


def sentence(found: Disturbance) -> str:
    """The text of the flag, or nothing where others took too little to raise it."""
    said, cpu, steal, device = [], found.get("cpu", 0), found.get("steal", 0), found.get("device", 0)
    if cpu and cpu + steal >= FLAGGED_SHARE:
        said.append(f"Other processes, mainly {found['cpu_by']}, used {cpu:.0%} of the sample's CPU time.")
    if steal and cpu + steal >= FLAGGED_SHARE:
        said.append(f"The hypervisor stole {steal:.0%} of the sample's CPU time.")
    if device >= FLAGGED_SHARE:
        said.append(f"Other processes, mainly {found['device_by']}, made {device:.0%} of the device's I/O.")
    return " ".join(said)


def _lineage(pid: int, processes: Mapping[int, Usage]) -> list[int]:
    """The process and its ancestors."""
    found: list[int] = []
    while pid in processes and pid not in found:
        found.append(pid)
        pid = processes[pid].parent
    return found


def _lower(device: Device) -> list[Device]:
    """The members of an array or a volume, or the device that holds a loop file."""
    # The file may be deleted, or on a filesystem that has no device.
    with contextlib.suppress(OSError):
        if path := device.disk.backing_file:
            number = Path(path).stat().st_dev
            return [
                Device(Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}").resolve(strict=True))
            ]
    return device.members


def _with_lower(device: Device) -> list[Device]:
    """A device and all the devices beneath it."""
    return [device, *(it for each in _lower(device) for it in _with_lower(each))]


@contextlib.contextmanager
def _watching_arrays(devices: Iterable[Device]) -> Iterator[list[str]]:
    """Yields a list that names, at the end, each check or rebuild of an md array that ran meanwhile."""
    found: list[str] = []
    arrays = [each.disk for each in devices if each.disk.read("md/sync_action")]
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context((array.sysfs / "md/sync_action").open()) for array in arrays]
        before = [file.read().strip() for file in files]
        yield found
        for array, file, action in zip(arrays, files, before):
            # md reports each change of this file as an exceptional condition, so a short check is seen too.
            has_changed = select.select([], [], [file], 0)[2]
            if has_changed or {action, array.read("md/sync_action")} - {"idle", "frozen"}:
                found.append(f"the {array.read('md/last_sync_action', 'resync')} of {array.path}")
