"""A host and one of its targets as lines of text, for showing and for comparing."""

import re
from collections.abc import Mapping, Sequence
from typing import cast

from ...module_utils.records import BootedKernel, CxlFacts, Environment, PinnedTarget, Processor
from ...module_utils.units import format_size
from ..records.model import Block
from ..study.schema import Source
from ..verdicts.wording import count

# Publications describe these facts as one part of the machine.
_PARTS = {
    "cpu": ("processor", "layout"),
    "processor": ("processor", "layout"),
    "storage": ("kind", "size", "model", "geometry"),
}


def host_facts(environment: Environment) -> dict[str, str]:
    cpu = environment.get("cpu") or cast(Processor, {})
    cpus = cpu.get("cpus") or []
    layout = (
        count(len({entry["socket"] for entry in cpus}), "socket"),
        count(len({(entry["socket"], entry["core"]) for entry in cpus}), "core"),
        count(len(cpus), "thread"),
        count(len(environment.get("numa") or [0]), "NUMA node"),
    )
    facts: dict[str, object] = {
        "host name": environment.get("hostname"),
        "system": environment.get("os") and environment["os"].get("name"),
        **_kernels(environment),
        "processor": cpu.get("model"),
        "layout": cpus and ", ".join(layout),
        "microcode": cpu.get("microcode"),
        "memory": environment.get("memory") and format_size(environment["memory"]),
        "virtual machine": environment.get("virtual"),
        **(environment.get("tuning") or {}),
    }
    for name, tool in (environment.get("tools") or {}).items():
        patches = [patch["name"] if isinstance(patch, dict) else patch for patch in tool.get("patches") or []]
        facts[name] = " + ".join([tool.get("version") or str(tool.get("sha256"))[:12], *patches])
        facts[f"build of {name}"] = "; ".join(tool.get("build", "").strip().splitlines()) or None
    facts |= {f"package {name}": version for name, version in (environment.get("packages") or {}).items()}
    return _as_text(facts)


def other_software(environment: Environment) -> dict[str, str]:
    """The programs and libraries that `host_facts` does not list."""
    versions = environment.get("software", {})
    return {f"package {name}": it for name, it in versions.items() if name not in environment["packages"]}


def _kernels(environment: Environment) -> dict[str, object]:
    """Facts of the host's kernel, or of each of the study's kernels."""
    facts: dict[str, object] = {}
    booted = environment.get("kernels") or {"": cast(BootedKernel, environment)}
    for name, kernel in booted.items():
        own = {"kernel": kernel.get("kernel"), "kernel build": kernel.get("kernel_build")}
        if built := kernel.get("built"):
            own["kernel source"] = f"{built['source']}, {built['source_id']}"
            own["kernel patches"] = ", ".join(patch["name"] for patch in built["patches"])
            own["config changes"] = " ".join(f"{option}={it}" for option, it in built["config"].items())
            own["compiler"] = built["compiler"]
        own["command line"] = kernel.get("cmdline")
        own["booted by"] = _booted_by(kernel) if name else "kexec" * environment.get("kexec", False)
        facts |= {f"{key} ({name})" if name else key: value for key, value in own.items()}
    return facts


def _booted_by(kernel: BootedKernel) -> str:
    """Empty where every boot went through the firmware."""
    kexecs, boots = kernel.get("kexecs", 0), kernel.get("boots", 0)
    return f"kexec in {kexecs} of {boots} boots" if 0 < kexecs < boots else "kexec" * bool(kexecs)


def mixed_boots(environment: Environment) -> str:
    """A sentence, if some of the kernels' boots were by kexec and others were not."""
    booted = {name: it for name, it in environment.get("kernels", {}).items() if it.get("boots")}
    counts = {name: (it.get("kexecs", 0), it["boots"]) for name, it in booted.items()}
    if not any(kexecs for kexecs, _ in counts.values()) or all(
        one == other for one, other in counts.values()
    ):
        return ""
    shares = ", ".join(f"{kexecs} of {boots} for {name}" for name, (kexecs, boots) in counts.items())
    return (
        f"Only some boots were by kexec: {shares}. The firmware may leave the hardware in another state, "
        "which can pass for a difference between the kernels."
    )


def target_facts(target: PinnedTarget) -> dict[str, str]:
    geometry, cxl = target.get("geometry"), target.get("cxl")
    return _as_text(
        {
            "kind": target.get("kind"),
            "device": ", ".join(target.get("devices", [])) if "count" in target else target.get("device"),
            "number of devices": target.get("count"),
            "size": target.get("size") and format_size(target["size"]),
            "model": target.get("model"),
            "serial": target.get("serial"),
            "CXL link": cxl and ", ".join(dict.fromkeys(cxl["links"])),
            "CXL interleave": cxl and interleave(cxl),
            "mode": target.get("mode"),
            "precondition": target.get("precondition"),
            "backing": target.get("backing"),
            "emulated": target.get("emulated"),
            "DAX": target.get("dax"),
            "persistence domain": target.get("persistence_domain"),
            "geometry": geometry
            and f"{count(geometry['data_disks'], 'data disk')}, {format_size(geometry['chunk'])} chunk",
            "NUMA node": target.get("numa_node"),
            "pinned to CPUs": target.get("cpus"),
        }
    )


def interleave(cxl: CxlFacts) -> str:
    ways = len(cxl["links"])
    return f"{ways}-way by {format_size(cxl['granularity'])}" if ways > 1 else "1-way"


def mkfs_facts(blocks: Sequence[Block]) -> dict[str, str]:
    """The version and the path of each mkfs that ran. If a type had several, their variants are named."""
    by_type: dict[str, dict[str, list[str]]] = {}
    for block in blocks:
        if "program version" in (found := block.surroundings.get("mkfs", {})):
            text = ", ".join(filter(None, (found["program version"], found.get("program"))))
            own = by_type.setdefault(f"mkfs.{block.mounted.get('type')}", {})
            own.setdefault(text, []).append(block.variant.name)
    return {
        name + f" ({' '.join(sorted(set(variants)))})" * (len(own) > 1): text
        for name, own in by_type.items()
        for text, variants in sorted(own.items())
    }


def settings(blocks: Sequence[Block]) -> dict[str, str]:
    """The settings of a target's device and of the host. Each kernel has its own defaults.

    A layer's device has settings of its own, so one in which the stacks differ is given for each stack.
    """
    values: dict[tuple[str, str], dict[str, str]] = {}
    for block in blocks:
        for part, stack in (("device", block.filesystem), ("host", "")):
            for name, value in cast(dict[str, str], block.surroundings.get(part, {})).items():
                values.setdefault((name, block.kernel_name), {})[stack] = value
    found = {}
    for (name, kernel), own in values.items():
        for stack, value in sorted(own.items()):
            where = ", ".join(filter(None, [kernel, stack * (len(set(own.values())) > 1)]))
            found[name + (where and f" ({where})")] = value
    return found


def against_published(source: Source, facts: Mapping[str, str]) -> list[tuple[str, str, str]]:
    """The parts of the published machine for which this run recorded a different value."""
    ours = {name.lower(): value for name, value in facts.items()}
    for name, parts in _PARTS.items():
        ours[name] = ", ".join(ours[part] for part in parts if part in ours)
    theirs = {**source.hardware, **({"kernel": source.kernel} if source.kernel else {})}
    rows = ((name, value, ours.get(name.lower(), "")) for name, value in theirs.items())
    return [(name, value, own) for name, value, own in rows if own and own.lower() != value.lower()]


def config_options(config: str) -> dict[str, str]:
    return dict(re.findall(r"^(CONFIG_\w+)=(.*)", config, re.MULTILINE))


def mitigations(environment: Environment) -> dict[str, str]:
    if booted := environment.get("kernels"):
        states = {name: kernel.get("mitigations", {}) for name, kernel in booted.items()}
        return {f"{flaw} ({name})": state for name in states for flaw, state in states[name].items()}
    return _as_text(environment["cpu"].get("mitigations") or {}) if environment.get("cpu") else {}


def _as_text(facts: Mapping[str, object]) -> dict[str, str]:
    return {name: as_text(value) for name, value in facts.items() if value not in (None, "", [], {})}


def as_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Mapping):
        return ", ".join(f"{name}: {as_text(item)}" for name, item in value.items())
    if isinstance(value, list | tuple):
        return ",".join(map(as_text, value))
    return "none" if value is None else str(value)
