"""What a run records about its host. One cheap call, in place of Ansible's fact gathering."""

from __future__ import annotations

import os
import platform
import shutil
import time
from pathlib import Path

from ..files import read_text
from ..process import run
from ..records import Distribution, HostFacts, Processor, RunningKernel
from . import processes, software, system, topology, tuning

CPUINFO, MEMINFO = Path("/proc/cpuinfo"), Path("/proc/meminfo")
_FAMILIES = {"debian": "Debian", "ubuntu": "Debian", "rhel": "RedHat", "centos": "RedHat", "fedora": "RedHat"}


def _pairs(text: str, separator: str) -> dict[str, str]:
    split = (line.partition(separator) for line in text.splitlines())
    return {key.strip(): value.strip().strip("\"'") for key, found, value in split if found}


def parse_os(text: str) -> Distribution:
    release = _pairs(text, "=")
    lineage = [release.get("ID", "linux"), *release.get("ID_LIKE", "").split()]
    return {
        "id": lineage[0],
        "version": release.get("VERSION_ID", ""),
        "family": next((_FAMILIES[name] for name in lineage if name in _FAMILIES), "other"),
        "name": release.get("PRETTY_NAME", lineage[0]),
    }


def memory(key: str) -> int:
    """Bytes, from a line of meminfo such as MemAvailable."""
    return int(_pairs(read_text(MEMINFO), ":")[key].split()[0]) * 1024


def is_guest() -> bool:
    """A guest with CXL cards has to hide the CPU's flag."""
    return "hypervisor" in read_text(CPUINFO).split() or "QEMU" in read_text("/sys/class/dmi/id/sys_vendor")


def machine_names() -> list[str]:
    """The names that identify the machine. No single one is enough, as cloning can copy it."""
    return [read_text("/etc/machine-id"), read_text("/sys/class/dmi/id/product_uuid"), os.uname().nodename]


def _packages(family: str) -> dict[str, str]:
    if family == "Debian":
        lines = run(["dpkg-query", "-Wf", r"${db:Status-Status} ${Package} ${Version}\n"]).stdout
    elif shutil.which("rpm"):
        lines = run(["rpm", "-qa", "--qf", r"installed %{NAME} %{VERSION}-%{RELEASE}\n"]).stdout
    else:
        return {}
    return {
        words[1]: words[2] for words in map(str.split, lines.splitlines()) if words[0] in software.INSTALLED
    }


def _cpu() -> Processor:
    with CPUINFO.open() as stream:
        # Reading every CPU's entry is slow on a large host.
        first = _pairs(stream.read(8192).partition("\n\n")[0], ":")
    flags = first.get("flags", first.get("Features", "")).split()
    usable = topology.usable()
    return {
        "model": first.get("model name", platform.machine()),
        "microcode": first.get("microcode"),
        "flags": flags,
        "invariant_tsc": {"constant_tsc", "nonstop_tsc"} <= set(flags),
        "mitigations": {
            path.name: read_text(path) for path in sorted(topology.SYSTEM.glob("cpu/vulnerabilities/*"))
        },
        "cpus": [cpu for cpu in topology.read_cpus() if cpu["cpu"] in usable],
        "tuning": tuning.read(),
    }


def running_kernel() -> RunningKernel:
    uname = os.uname()
    return {"kernel": uname.release, "kernel_build": uname.version, "cmdline": read_text("/proc/cmdline")}


def gather(control_boot_id: str) -> HostFacts:
    uname, cpu, boot_id = os.uname(), _cpu(), processes.boot_id()
    release = parse_os(read_text("/etc/os-release"))
    return {
        "hostname": uname.nodename,
        "machine_id": read_text("/etc/machine-id"),
        "boot_id": boot_id,
        "kexec": system.is_kexec_boot(),
        "uid": os.geteuid(),
        "python": platform.python_version(),
        # One kernel means one machine, whatever the connection and the names are.
        "control_node": boot_id == control_boot_id,
        "virtual": "hypervisor" in cpu["flags"] or "QEMU" in read_text("/sys/class/dmi/id/sys_vendor"),
        "os": release,
        "arch": uname.machine,
        "kernel": uname.release,
        "kernel_build": uname.version,
        "cmdline": read_text("/proc/cmdline"),
        "memory": memory("MemTotal"),
        "cpu": cpu,
        "numa": topology.read_nodes(),
        "packages": _packages(release["family"]),
        "module_seconds": {"cpu": round(time.process_time(), 3)},
    }
