"""Which CPUs there are, and which of them a target's work is pinned to."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Sequence

from ..errors import FsrigError
from ..files import read_text
from ..records import Cpu, NumaNode

SYSTEM = Path("/sys/devices/system")
# What a workload's `cpus` may be.
CHOICES = ("local", "remote", "all", "all-threads")


def parse_list(text: str) -> list[int]:
    """The kernel's notation: "0-2,5" is [0, 1, 2, 5]."""
    cpus: list[int] = []
    for part in text.replace(",", " ").split():
        first, _, last = part.partition("-")
        if not first.isdigit() or not (last or first).isdigit() or int(last or first) < int(first):
            raise FsrigError(f'"{text}" is not a list of CPUs. Write it like 0-3,8.')
        cpus += range(int(first), int(last or first) + 1)
    return cpus


def read_nodes(system: Path = SYSTEM) -> dict[str, NumaNode]:
    return {
        node.name[4:]: {
            "cpus": parse_list(read_text(node / "cpulist")),
            "memory": int(read_text(node / "meminfo").partition("MemTotal:")[2].split()[0]) * 1024,
        }
        for node in sorted(system.glob("node/node[0-9]*"))
    }


def read_cpus(system: Path = SYSTEM) -> list[Cpu]:
    """The online CPUs. A core is named after its first thread, as core_id repeats across dies."""
    node_of = {cpu: int(node) for node, facts in read_nodes(system).items() for cpu in facts["cpus"]}
    isolated = parse_list(read_text(system / "cpu/isolated"))
    cpus: list[Cpu] = []
    for cpu in parse_list(read_text(system / "cpu/online")):
        folder = system / f"cpu/cpu{cpu}/topology"
        cpus.append(
            {
                "cpu": cpu,
                "core": min(parse_list(read_text(folder / "thread_siblings_list")), default=cpu),
                "socket": max(int(read_text(folder / "physical_package_id", "0")), 0),
                "node": node_of.get(cpu, 0),
            }
        )
        if cpu in isolated:
            cpus[-1]["isolated"] = True
    return cpus


def usable() -> list[int]:
    """The CPUs that a child can be pinned to: a cpuset limits them, but an inherited affinity does not."""
    before = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, parse_list(read_text(SYSTEM / "cpu/online")))
        return sorted(os.sched_getaffinity(0))
    finally:
        os.sched_setaffinity(0, before)


def pin(cpus: Sequence[Cpu], node: int | None, chosen: str = "", socket: int | None = None) -> list[int]:
    """The CPUs to pin to: the user's list, or a thread per core of the socket, node or whole host."""
    if chosen:
        missing = sorted(set(parse_list(chosen)) - {cpu["cpu"] for cpu in cpus})
        if missing:
            raise FsrigError(f"cpu_list names CPUs {missing}, which are offline or absent. Leave them out.")
        return sorted(set(parse_list(chosen)))
    if socket is None:
        place, near = f"NUMA node {node}", [cpu for cpu in cpus if node in (None, cpu["node"])]
    else:
        place, near = f"socket {socket}", [cpu for cpu in cpus if cpu["socket"] == socket]
    if not (pinned := _one_a_core(near)):
        why = " outside isolcpus" if near else ""
        raise FsrigError(f"{place} has no usable CPU{why}. Choose some with cpu_list.")
    of_node = {cpu["socket"] for cpu in cpus if cpu["node"] == node}
    if socket is not None and of_node and socket not in of_node:
        raise FsrigError(
            f"its modules are on socket {socket}, but the firmware puts them on NUMA node {node}, which is "
            f"socket {min(of_node)}. Update the BIOS. Or, to go by the modules, list only this socket's "
            f"targets and add: -e cpu_list={','.join(map(str, pinned))}"
        )
    return pinned


def others(
    cpus: Sequence[Cpu], node: int | None, chosen: str = "", socket: int | None = None
) -> dict[str, list[int]]:
    """The CPUs of each choice but `local`, which `pin` gives. The user's choice stands for the whole host."""
    listed = sorted(set(parse_list(chosen)))
    if socket is not None:
        home = {socket}
    else:
        home = {cpu["socket"] for cpu in cpus if cpu["node"] == node}
        home = home or {cpu["socket"] for cpu in cpus if cpu["cpu"] in listed}
    far = [cpu for cpu in cpus if home and cpu["socket"] not in home and not cpu.get("isolated")]
    # `remote` is a socket or a NUMA node, as `local` is.
    parts = [cpu["node"] if socket is None else cpu["socket"] for cpu in far]
    return {
        "remote": _one_a_core([cpu for cpu, part in zip(far, parts) if part == min(parts)]),
        "all": listed or _one_a_core(cpus),
        "all-threads": listed or sorted(cpu["cpu"] for cpu in cpus if not cpu.get("isolated")),
    }


def _one_a_core(cpus: Sequence[Cpu]) -> list[int]:
    """Isolated CPUs are reserved for other work, and the scheduler does not spread jobs over them."""
    first_thread: dict[int, int] = {}
    for cpu in cpus:
        if not cpu.get("isolated"):
            first_thread.setdefault(cpu["core"], cpu["cpu"])
    return sorted(first_thread.values())
