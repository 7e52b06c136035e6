"""Variables that are nearly fsrig's. Ansible takes any name, so a typo would silently leave a default."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from ansible.module_utils.common.yaml import yaml_load

_ROLES = Path(__file__).resolve().parents[3] / "roles"
# What fsrig sets by itself. Nobody means to give these, so a name that is near one is no typo.
FACTS = {
    *("fsrig_host", "fsrig_playbook", "fsrig_held_in", "bench_opened", "bench_stopped", "cpu_settings"),
    *("storage_devices", "filesystem_mounted", "vm_down", "vm_console_log", "vm_spare_disks", "vm_kvm"),
    *("vm_sysroot", "tools_installed", "bench_outcome"),
}
# Two edits or another first letter make another short word: "noise" and "note", "same" and "name".
_LONG_WORD = 6


def settings() -> set[str]:
    specs = [yaml_load(path.read_text()) for path in _ROLES.glob("*/meta/argument_specs.yml")]
    entries = [entry for spec in specs for entry in spec["argument_specs"].values()]
    # The playbooks read vm_managed, to tell whether to use the vm role at all.
    return {"vm_managed"}.union(*(entry.get("options", {}) for entry in entries))


def find(names: Iterable[str]) -> dict[str, str]:
    """For each name that looks like a typo, the setting that was probably meant."""
    known, found = settings(), {}
    for name in sorted(set(map(str, names)) - known - FACTS):
        # A leading underscore or a number marks a name as deliberately another.
        if name.startswith(("_", "ansible_")) or name.rstrip("0123456789").rstrip("_") in known:
            continue
        typed = name.lower().replace("-", "_")
        spellings = {typed, typed.replace("fsrig_", "bench_", 1)}
        for edits in range(3):
            near = [
                setting
                for setting in sorted(known)
                if any(_is_near(each, setting, edits) for each in spellings)
            ]
            if near:
                found[name] = near[0]
                break
    return found


def _is_near(typed: str, setting: str, edits: int) -> bool:
    prefix, _, word = setting.partition("_")
    is_other_word = len(typed) == len(setting) and typed.endswith(word[1:]) and not typed.endswith(word)
    if len(word) < _LONG_WORD and (edits > 1 or (is_other_word and typed.startswith(prefix))):
        return False
    return _within(typed, setting, edits)


def _within(one: str, other: str, edits: int) -> bool:
    """Whether so many letters left out, added, changed or swapped make one name of the other."""
    if not edits or abs(len(one) - len(other)) > edits:
        return one == other
    while one and other and one[0] == other[0]:
        one, other = one[1:], other[1:]
    rests = [(one[1:], other), (one, other[1:]), (one[1:], other[1:]), (one[1::-1] + one[2:], other)]
    return any(_within(*rest, edits - 1) for rest in rests)


def describe(found: Mapping[str, str], source: str) -> str:
    said = [
        f"{source} sets {name}, which fsrig does not read. Did you mean {meant}?"
        for name, meant in found.items()
    ]
    return f"{' '.join(said)} If a variable is your own, list it in fsrig_own_variables."
