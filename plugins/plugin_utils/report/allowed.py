"""The list of what an anonymous run keeps, beside its study. A field that is not listed stays behind.

A rule is a function of the value, or a dict of rules for a record's fields, where "*" is for any other field
and "*_name" for any that ends so.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

LEFT_OUT = "The details are left out of an anonymous report."
Rule = Callable[[Any], Any] | Mapping[str, Any]


def kept(rule: Rule, value: Any) -> Any:
    """A dict of rules also applies to each record in a list. A rule that gives `...` drops its field."""
    if callable(rule):
        return rule(value)
    if isinstance(value, list):
        return [kept(rule, each) for each in value]
    if not isinstance(value, Mapping):
        return None
    rules = {key: rule.get(key) or rule.get(f"*_{key.rpartition('_')[2]}") or rule.get("*") for key in value}
    found = {key: kept(own, value[key]) for key, own in rules.items() if own is not None}
    return {key: it for key, it in found.items() if it is not ...}


def whole(value: Any) -> Any:
    return value


def numbers(value: Any) -> Any:
    """Numbers, truth values, and lists and records of them. No text."""
    if isinstance(value, Mapping):
        return kept({"*": numbers}, value)
    if isinstance(value, list | tuple):
        return [it for it in map(numbers, value) if it is not ...]
    return ... if isinstance(value, str) else value


def _instead(text: str) -> Rule:
    return lambda value: value and text


def _fields(rule: Rule, names: str) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


def _matching(pattern: str) -> Callable[[list[str]], list[str]]:
    return lambda words: [word for word in words if re.fullmatch(pattern, word)]


# Mount options that are switches or numbers, and those whose value is one of the kernel's own words.
_mount_options = _matching(
    r"\w+(=\d+[kmgKMG]?)?"
    r"|(dax|data|errors|compress(-force)?|discard|space_cache|huge|mode|\w+_mode|background_gc|xino|vers)=[\w:.]+"
)
# The kernel's parameters that can change a result. Others name disks, networks and the machine.
_kernel_arguments = _matching(
    r"(mitigations|spectre_\w+|spec_\w+|retbleed|l1tf|mds|tsx\w*|n?o?pti|nospec\w+|nosmt|maxcpus|nr_cpus|mem|memmap"
    r"|efi_fake_mem|numa\w*|isolcpus|nohz\w*|rcu_nocbs|irqaffinity|preempt|idle|(intel|amd)_(pstate|iommu)|iommu\S*?"
    r"|(intel_idle|processor)\.max_cstate|cpufreq\.\w+|transparent_hugepage\w*|\w*hugepages\w*|init_on_\w+"
    r"|clocksource|tsc|audit|selinux|apparmor|psi|elevator|pcie_aspm|cgroup_\w+|slub_debug|nokaslr"
    r"|(nvme|nvme_core|scsi_mod|libata|zswap)\.(poll_queues|write_queues|use_blk_mq|force|enabled|multipath"
    r"|default_ps_max_latency_us))(=[\w,.:!$-]*)?"
)


def _command_line(line: str | None) -> str:
    return " ".join(_kernel_arguments((line or "").split()))


def config(text: str) -> str:
    """A kernel's config without the options that are text, such as its host name and its paths."""
    lines = re.findall(r"(?m)^(?:CONFIG_\w+=(?:[ymn]|-?\d\w*)|# CONFIG_\w+ is not set)$", text)
    return "".join(f"{line}\n" for line in lines)


def _profile(shares: Mapping[str, float]) -> dict[str, float]:
    """The kernel's functions. An address, or the name of someone's BPF program, becomes [unknown]."""
    found: dict[str, float] = {}
    for path, share in shares.items():
        names = (
            name
            if re.fullmatch(r"(?!bpf_prog_)[A-Za-z_][\w.]*|\[(kernel threads|user code)\]", name)
            else "[unknown]"
            for name in path.split(";")
        )
        key = ";".join(names)
        found[key] = found.get(key, 0) + share
    return found


_KERNEL = {**_fields(whole, "kernel kernel_build mitigations boots kexec kexecs"), "cmdline": _command_line}
_TOOL = {
    **_fields(whole, "version sha256 source_id source_sha256 libpmem fence_fix refills config compiler"),
    "patches": _fields(whole, "name sha256"),
    "source": _instead("left out"),
}
_TUNING = _fields(whole, "governor governors turbo smt fixed")
_POINT = _fields(whole, "workload point settings")
_PLACE = _fields(whole, "target round attempt filesystem *_name")

REQUEST = _fields(
    whole,
    "id study scale seed rounds created fixed_rounds budget noise fsrig format earlier_rounds only monitors "
    "commit pool typed_format until_decided extensions",
)
ENVIRONMENT = {
    **_KERNEL,
    **_fields(whole, "arch python packages software"),
    **_fields(numbers, "control_node virtual memory numa module_seconds"),
    "os": _fields(whole, "id version family name"),
    "cpu": {
        **_fields(whole, "model microcode flags invariant_tsc mitigations"),
        "cpus": numbers,
        "tuning": _TUNING,
    },
    "tuning": _TUNING,
    "tools": {"*": _TOOL},
    "kernels": {"*": {**_KERNEL, "built": _TOOL, "failure": _instead(LEFT_OUT)}},
    "targets": {
        "*": {
            **_fields(whole, "name kind model backing persistence_domain precondition mode cxl"),
            **_fields(numbers, "count size emulated dax numa_node socket geometry cpus other_cpus"),
        }
    },
}
# The planner works from the study and the facts above, so its numbers and points tell nothing more.
PLAN = {
    **_fields(whole, "notes disturbed completed retakes unknown_space"),
    "targets": {"*": {**_fields(whole, "name backing claims points full_length"), "*": numbers}},
    "*": numbers,
}
DECISION = _fields(whole, "target claim round level outcome needed retakes groups reason")
BLOCK = {
    **_PLACE,
    **_fields(whole, "id slot outcome"),
    **_fields(numbers, "started ended ready_seconds boot_seconds"),
    "reason": _instead(LEFT_OUT),
    "tasks": {**_POINT, "id": whole, **_fields(numbers, "timeout estimate"), "skip": _instead(LEFT_OUT)},
    "mounted": {
        **_fields(numbers, "dax wants_dax mkfs_seconds mkfs_counters"),
        "type": whole,
        "options": _mount_options,
    },
    "surroundings": {
        "host": _fields(
            whole,
            "vm.dirty_ratio vm.dirty_bytes vm.dirty_background_ratio vm.dirty_background_bytes "
            "vm.dirty_expire_centisecs vm.dirty_writeback_centisecs thp",
        )
        | {"thp defrag": whole},
        "device": _fields(
            whole, "scheduler read_ahead_kb write_cache nr_requests max_sectors_kb discards firmware"
        ),
        "mkfs": {"*": lambda text: ... if "/" in text else text},
    },
}
SAMPLE = {
    **_PLACE,
    **_POINT,
    **_fields(whole, "id block status kernel"),
    **_fields(numbers, "metrics started seconds"),
    "reason": _instead(LEFT_OUT),
    "commands": {**_fields(numbers, "timed started ended exit"), "step": whole},
    "flags": {"*": _instead(LEFT_OUT)},
    "proof": {
        **_fields(
            numbers,
            "dax page_size huge_share fragment_size cpus cpus_used fenced operations files bytes file_size "
            "file_count bytes_copied geometry cache host created trimmed direct_read stored_share "
            "reached_read copies",
        ),
        "queues": whole,
        "programs": {"*": lambda files: {name.rpartition("/")[2]: it for name, it in files.items()}},
        "others_cpus": numbers,
        "no_cpuset": _instead(LEFT_OUT),
        "mount_options": _mount_options,
        **_fields({"*": _instead(LEFT_OUT)}, "absent no_effect"),
        "others": {
            **_fields(numbers, "cpu steal device"),
            **_fields(_instead("another process"), "cpu_by device_by"),
        },
    },
    "monitors": {
        "*": {"event": whole, "symbols": _profile, **_fields(numbers, "samples calls calls_by_bytes")}
    },
    "phases": {
        **_fields(numbers, "seconds counts"),
        "metrics": whole,
        "tool": {"unknown": _instead(LEFT_OUT), "*": numbers},
    },
}
DETAILS = {"timelines": numbers, "stacks": _profile}
