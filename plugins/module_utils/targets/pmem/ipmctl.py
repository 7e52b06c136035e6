"""Intel's ipmctl: its commands, and what its answers say about each socket."""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from typing import Dict
from xml.etree import ElementTree

from ...errors import FsrigError
from ...linux import nvdimm, system
from ...process import note, run

Row = Dict[str, str]

_NO_MODULES = re.compile(r"No (PMem modules|DIMMs|DCPMMs) in the system", re.IGNORECASE)
# What the question before a goal prints besides its warnings: a heading, a table and the prompt.
_NO_WARNING = re.compile(r"The following configuration.*|.*\|.*|^=+$|Do you want to continue\? \[y/n\]", re.M)
# Opcode 7.1 writes a goal to a module.
_RESTRICTED = re.compile(
    r"<Opcode>(?:0x)?0*7</Opcode>\s*<SubOpcode>(?:0x)?0*1</SubOpcode>\s*<Restriction>([^<]* only)"
)
_UNITS = {"B": 1, "MB": 10**6, "GB": 10**9, "TB": 10**12, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40}


@dataclass(frozen=True)
class Dimm:
    """One Optane module. `status` is what the BIOS made of its configuration at this boot."""

    id: str
    capacity: int
    health: str
    security: frozenset[str]
    firmware: str
    status: str
    mixed_sku: bool
    misplaced: bool


@dataclass(frozen=True)
class Region:
    """A region as the modules record it, which the BIOS may not have given to the kernel."""

    size: int
    dimms: tuple[str, ...]
    health: str


@dataclass(frozen=True)
class Layout:
    """How a socket's modules are divided, in bytes, and how many share its widest region."""

    memory: int
    app_direct: int
    ways: int


@dataclass(frozen=True)
class Socket:
    """`goal` is the layout that waits for a reboot. ipmctl drops one that the BIOS has failed to apply."""

    id: int
    dimms: tuple[Dimm, ...]
    layout: Layout
    regions: tuple[Region, ...]
    goal: Layout | None

    @property
    def capacity(self) -> int:
        return sum(dimm.capacity for dimm in self.dimms)


def installed() -> bool:
    return system.installed("ipmctl")


def call(argv: list[str], stdin: str = "", check: bool = True) -> subprocess.CompletedProcess[str]:
    """Run ipmctl in a folder of its own, because versions 1 and 2 leave an output.tmp where they run."""
    with tempfile.TemporaryDirectory(prefix="fsrig-ipmctl-") as folder:
        done = run(["env", "-C", folder, *argv], ok=None, stdin=stdin)
    if check and done.returncode:
        raise _failure(argv, done)
    return done


def apply(argv: list[str]) -> None:
    note(argv)
    call(argv)


def version() -> str:
    """Such as 03.00.00.0468."""
    found = re.search(r"\d\d\.\d\d\.\d\d\.\d{4}", call(["ipmctl", "version"]).stdout)
    return found[0] if found else "unknown"


def sockets() -> dict[int, Socket]:
    """The sockets that have modules."""
    dimms = _show("Dimm", "-dimm")
    if not dimms:
        return {}
    regions, goals = _show("Region", "-region"), _show("ConfigGoal", "-goal")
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


def create_command(socket: int, interleaved: bool, memory_mode: int, force: bool = True) -> list[str]:
    """Always names the socket: without one, a goal covers them all."""
    kind = "AppDirect" if interleaved else "AppDirectNotInterleaved"
    properties = [f"MemoryMode={memory_mode}", f"PersistentMemoryType={kind}"]
    return ["ipmctl", "create", *(["-f"] if force else []), "-goal", "-socket", str(socket), *properties]


def delete_command(socket: int) -> list[str]:
    return ["ipmctl", "delete", "-goal", "-socket", str(socket)]


def rehearse(socket: int, interleaved: bool, memory_mode: int) -> list[str]:
    """Ask for a goal and decline it, which is ipmctl's only dry run. Raises its refusal, or gives warnings.

    It works while namespaces exist, but not while a goal is pending.
    """
    # Never with -o nvmxml, which skips the question as -f does.
    argv = create_command(socket, interleaved, memory_mode, force=False)
    said = _NO_WARNING.sub("", call(argv, stdin="n\n").stdout)
    return list(dict.fromkeys(filter(None, map(str.strip, said.splitlines()))))


def platform_obstacle(socket: Socket) -> str | None:
    """What ipmctl would object to only after its question, in the BIOS's settings."""
    for row in _show("SystemCapabilities", "-system", "-capabilities"):
        if row.get("PlatformConfigSupported") == "0":
            return "the BIOS does not let ipmctl configure the modules"
        if "App Direct" not in row.get("ModesSupported", "App Direct"):
            return f"the BIOS supports only {row['ModesSupported']}, and not App Direct"
    # Not every version has this command, and its "<Invalid>" is not XML.
    argv = ["ipmctl", "show", "-o", "nvmxml", "-dimm", ",".join(dimm.id for dimm in socket.dimms), "-cap"]
    found = _RESTRICTED.search(call(argv, check=False).stdout)
    return f"the BIOS has locked the modules' configuration ({found[1]})" if found else None


def _said(done: subprocess.CompletedProcess[str]) -> str:
    return " ".join(re.sub(r"<[^>]*>", " ", done.stdout + done.stderr).split())[:500]


def _failure(argv: list[str], done: subprocess.CompletedProcess[str]) -> FsrigError:
    return FsrigError(f"`{' '.join(argv)}` ended with exit code {done.returncode}: {_said(done)}")


def _show(tag: str, *what: str) -> list[Row]:
    # This also waits for the drivers, through which ipmctl reaches the modules.
    has_optane = any(module.optane for module in nvdimm.modules())
    # Columns vary by version, and -d fails on a name that a version lacks: ask for all, select by name.
    argv = ["ipmctl", "show", "-a", "-o", "nvmxml", "-u", "B", *what]
    done = call(argv, check=False)
    # The wording differs between versions, and with NVDIMMs of another make.
    if _NO_MODULES.search(done.stdout) or (done.returncode and tag == "Dimm" and not has_optane):
        return []
    if done.returncode:
        raise _failure(argv, done)
    # Warnings can come before and after the document.
    document = re.search(r"<(\w+)>.*</\1>", done.stdout, re.DOTALL)
    try:
        root = ElementTree.fromstring(document[0] if document else "")
    except ElementTree.ParseError:
        root = None
    whole = tag if tag == "SystemCapabilities" else f"{tag}List"
    if root is None or root.tag not in (whole, "Results"):
        raise FsrigError(f"`{' '.join(argv)}` did not print a whole {whole}: {_said(done)}")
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
    return Socket(
        id=number,
        dimms=tuple(_dimm(row) for row in dimms),
        layout=Layout(
            # A module that ipmctl cannot manage has no such field.
            memory=sum(_bytes(row.get("MemoryCapacity", "N/A")) for row in dimms),
            app_direct=sum(_bytes(row["Capacity"]) for row in regions),
            ways=max((len(_words(row["DimmID"])) for row in regions), default=0),
        ),
        regions=tuple(
            Region(_bytes(row["Capacity"]), tuple(_words(row["DimmID"])), row["HealthState"])
            for row in regions
        ),
        goal=_goal(goals) if goals else None,
    )


def _dimm(row: Row) -> Dimm:
    return Dimm(
        id=row["DimmID"],
        capacity=_bytes(row["Capacity"]),
        health=row["HealthState"],
        security=frozenset(_words(row.get("LockState") or row.get("SecurityState") or "Unknown")),
        firmware=row.get("FWVersion", ""),
        status=row.get("ConfigurationStatus", ""),
        mixed_sku=row.get("MixedSKU") == "1",
        misplaced=row.get("PopulationViolation") == "Yes",
    )


def _goal(rows: list[Row]) -> Layout:
    sets = Counter(row["AppDirect1Index"] for row in rows if _bytes(row["AppDirect1Size"]))
    return Layout(
        memory=sum(_bytes(row["MemorySize"]) for row in rows),
        app_direct=sum(_bytes(row["AppDirect1Size"]) + _bytes(row["AppDirect2Size"]) for row in rows),
        ways=max(sets.values(), default=0),
    )
