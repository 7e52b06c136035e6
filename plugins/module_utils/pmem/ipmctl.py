"""Intel's ipmctl: its commands, and what its answers say about each socket."""

from __future__ import annotations

import re
import shutil
from collections import Counter
from dataclasses import dataclass
from typing import Dict
from xml.etree import ElementTree

from ..errors import FsrigError
from ..process import environment, run
from . import sysfs

Row = Dict[str, str]

_NO_MODULES = re.compile(r"No (PMem modules|DIMMs|DCPMMs) in the system", re.IGNORECASE)
_UNITS = {"B": 1, "MB": 10**6, "GB": 10**9, "TB": 10**12, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40}


@dataclass(frozen=True)
class Dimm:
    """One Optane module."""

    id: str
    capacity: int
    health: str
    security: frozenset[str]
    firmware: str


@dataclass(frozen=True)
class Layout:
    """How a socket's modules are divided, in bytes, and how many share its widest region."""

    memory: int
    app_direct: int
    ways: int


@dataclass(frozen=True)
class Socket:
    """`goal` is the layout that waits for a reboot, or that the BIOS failed to apply."""

    id: int
    dimms: tuple[Dimm, ...]
    layout: Layout
    broken_regions: bool
    goal: Layout | None
    goal_failure: str | None

    @property
    def capacity(self) -> int:
        return sum(dimm.capacity for dimm in self.dimms)


def installed() -> bool:
    return shutil.which("ipmctl", path=environment()["PATH"]) is not None


def version() -> str:
    """Such as 03.00.00.0468."""
    found = re.search(r"\d\d\.\d\d\.\d\d\.\d{4}", run(["ipmctl", "version"]).stdout)
    return found[0] if found else "unknown"


def sockets() -> dict[int, Socket]:
    """The sockets that have modules."""
    dimms = _show("-dimm", "Dimm")
    if not dimms:
        return {}
    regions, goals = _show("-region", "Region"), _show("-goal", "ConfigGoal")
    try:
        numbers = sorted({int(row["SocketID"], 16) for row in dimms})
        return {
            number: _socket(number, _on(number, dimms), _on(number, regions), _on(number, goals))
            for number in numbers
        }
    except (KeyError, ValueError) as error:
        raise FsrigError(
            f"ipmctl {version()} left out a field, or gave one that fsrig cannot read ({error}). "
            "Install another version of ipmctl."
        ) from None


def create_command(socket: int, interleaved: bool, memory_mode: int) -> list[str]:
    """Always names the socket: without one, a goal covers them all."""
    kind = "AppDirect" if interleaved else "AppDirectNotInterleaved"
    properties = [f"MemoryMode={memory_mode}", f"PersistentMemoryType={kind}"]
    return ["ipmctl", "create", "-f", "-goal", "-socket", str(socket), *properties]


def delete_command(socket: int) -> list[str]:
    return ["ipmctl", "delete", "-goal", "-socket", str(socket)]


def _show(what: str, tag: str) -> list[Row]:
    # Columns vary by version, and -d fails on a name that a version lacks: ask for all, select by name.
    argv = ["ipmctl", "show", "-a", "-o", "nvmxml", "-u", "B", what]
    done = run(argv, ok=None)
    # The wording differs between versions, and with NVDIMMs of another make.
    if done.returncode and what == "-dimm" and not any(module.optane for module in sysfs.modules()):
        return []
    if _NO_MODULES.search(done.stdout):
        return []
    said = " ".join(re.sub(r"<[^>]*>", " ", done.stdout + done.stderr).split())[:500]
    if done.returncode:
        raise FsrigError(f"`{' '.join(argv)}` ended with exit code {done.returncode}: {said}")
    # Warnings can come before and after the document.
    document = re.search(r"<(\w+)>.*</\1>", done.stdout, re.DOTALL)
    try:
        root = ElementTree.fromstring(document[0] if document else "")
    except ElementTree.ParseError:
        root = None
    if root is None or root.tag not in (f"{tag}List", "Results"):
        raise FsrigError(f"`{' '.join(argv)}` did not print a whole {tag}List: {said}")
    return [{field.tag: (field.text or "").strip() for field in row} for row in root.iter(tag)]


def _on(socket: int, rows: list[Row]) -> list[Row]:
    return [row for row in rows if int(row["SocketID"], 16) == socket]


def _bytes(text: str) -> int:
    if text == "N/A":
        return 0
    number, unit = text.split()
    return round(float(number) * _UNITS[unit])


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


def _socket(number: int, dimms: list[Row], regions: list[Row], goals: list[Row]) -> Socket:
    failures = [row["Status"] for row in goals if row["Status"].startswith("Failed")]
    return Socket(
        id=number,
        dimms=tuple(_dimm(row) for row in dimms),
        layout=Layout(
            # A module that ipmctl cannot manage has no such field.
            memory=sum(_bytes(row.get("MemoryCapacity", "N/A")) for row in dimms),
            app_direct=sum(_bytes(row["Capacity"]) for row in regions),
            ways=max((len(_words(row["DimmID"])) for row in regions), default=0),
        ),
        broken_regions=any(row["HealthState"] == "Error" for row in regions),
        goal=_goal(goals) if goals else None,
        goal_failure=failures[0].rstrip(".") if failures else None,
    )


def _dimm(row: Row) -> Dimm:
    return Dimm(
        id=row["DimmID"],
        capacity=_bytes(row["Capacity"]),
        health=row["HealthState"],
        security=frozenset(_words(row.get("LockState") or row.get("SecurityState") or "Unknown")),
        firmware=row.get("FWVersion", ""),
    )


def _goal(rows: list[Row]) -> Layout:
    sets = Counter(row["AppDirect1Index"] for row in rows if _bytes(row["AppDirect1Size"]))
    return Layout(
        memory=sum(_bytes(row["MemorySize"]) for row in rows),
        app_direct=sum(_bytes(row["AppDirect1Size"]) + _bytes(row["AppDirect2Size"]) for row in rows),
        ways=max(sets.values(), default=0),
    )
