"""Governor, turbo and SMT; and the journal that has each old value of the host before it is changed."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path
from typing import Collection, Final, Iterable, List, Union

from .. import journal
from ..errors import FsrigError
from ..files import read_text
from ..records import Tuning, TuningFacts
from . import cgroups
from .processes import boot_id
from .topology import SYSTEM

JOURNAL = "tuning.json"
# What puts a file back: a value, or values to write in turn. None stands for a cgroup to remove.
Old = Union[str, List[str], None]
# Putting one setting back can reset a second, and that a third.
_PASSES = 3
_SETTINGS: Final = ("governor", "turbo", "smt")


def _governors(system: Path) -> list[Path]:
    """A policy whose CPUs are all offline cannot be read, and is left out."""
    return [path for path in sorted(system.glob("cpu/cpufreq/policy*/scaling_governor")) if read_text(path)]


def _turbo_switch(system: Path) -> tuple[Path, dict[bool, str]] | None:
    for name, words in (("intel_pstate/no_turbo", ("0", "1")), ("cpufreq/boost", ("1", "0"))):
        if (system / "cpu" / name).exists():
            return system / "cpu" / name, {True: words[0], False: words[1]}
    return None


def read(system: Path = SYSTEM) -> TuningFacts:
    """The settings in effect, and the `fixed` ones that this host cannot change."""
    governors, turbo = _governors(system), _turbo_switch(system)
    smt = read_text(system / "cpu/smt/control") in ("on", "off")
    switches = {"governor": governors, "turbo": turbo, "smt": smt}
    return {
        "governor": ",".join(sorted({read_text(path) for path in governors})) or None,
        "governors": read_text(governors[0].with_name("scaling_available_governors")).split()
        if governors
        else [],
        "turbo": read_text(turbo[0]) == turbo[1][True] if turbo else None,
        "smt": read_text(system / "cpu/smt/active") == "1",
        "fixed": [name for name, switch in switches.items() if not switch],
    }


def resolve(found: TuningFacts, wanted: Tuning, control_node: bool) -> Tuning:
    """The settings that will apply. Only the governor is skipped if it cannot be set."""
    settings = Tuning(governor=found["governor"], turbo=found["turbo"], smt=found["smt"])
    for name in _SETTINGS:
        if wanted.get(name) in (None, "", found[name]):
            continue
        if not control_node and name not in found["fixed"]:
            settings[name] = wanted[name]
        elif name != "governor":
            why = "fsrig never retunes the control node" if control_node else "this host has no switch for it"
            raise FsrigError(f"cpu_{name} cannot be set: {why}. Set it yourself, and leave cpu_{name} out.")
    if settings["governor"] not in (found["governor"], *found["governors"]):
        offered = ", ".join(found["governors"])
        raise FsrigError(f'cpu_governor "{settings["governor"]}" is not offered. Use one of: {offered}.')
    return settings


def apply(state_dir: Path, settings: Tuning, check: bool = False, system: Path = SYSTEM) -> bool:
    """Put resolved settings into effect, and tell whether anything had to change."""
    found, changed = read(system), False
    differs = {name for name in _SETTINGS if settings.get(name) not in (None, found[name])}
    # SMT goes first, because it decides which CPUs have a governor.
    if "smt" in differs:
        changed |= write(state_dir, system / "cpu/smt/control", "on" if settings["smt"] else "off", check)
    turbo = _turbo_switch(system)
    if "turbo" in differs and turbo:
        changed |= write(state_dir, turbo[0], turbo[1][bool(settings["turbo"])], check)
    if settings.get("governor") in found["governors"]:
        for path in _governors(system):
            changed |= write(state_dir, path, str(settings["governor"]), check)
    return changed


def value(path: Path) -> str | None:
    """A setting as it would be written: of "[none] kyber", that is "none". None if it cannot be read."""
    try:
        text = path.read_text(errors="replace")
    except OSError:
        return None
    chosen = re.fullmatch(r"[\w +-]*\[([\w+-]+)\][\w +-]*", text.strip())
    return chosen[1] if chosen else text.strip()


def put(path: Path, text: str) -> None:
    """Write a value in one call. The newline lets an empty value be written too."""
    path.write_text(text or "\n")


def write(state_dir: Path, path: Path, text: str, check: bool = False) -> bool:
    """Change one sysfs file, and tell whether it had to change."""
    differs = value(path) != text
    if differs and not check:
        note(state_dir, [path])
        try:
            put(path, text)
        except OSError as error:
            raise FsrigError(f"The kernel refused {text} for {path}: {error.strerror}.") from None
    return differs


def note(state_dir: Path, paths: Iterable[Path], if_empty: str = "") -> None:
    """Journal what these files hold now, unless an older value is there. They are put back last first."""
    entries = _entries(state_dir)
    new = {str(path): old or if_empty for path in paths for old in [value(path)] if old is not None}
    if new.keys() - entries.keys():
        _save(state_dir, {**entries, **new, **entries})


def note_automatic(state_dir: Path, path: Path, in_effect: str) -> None:
    """Journal a parameter that ignores a write of 0, so that the value in effect must go back first."""
    entries = _entries(state_dir)
    _save(state_dir, {**entries, str(path): entries.get(str(path), [in_effect, value(path) or "0"])})


def note_cgroup(state_dir: Path, group: Path) -> None:
    """Journal a cgroup that is about to be made. Its old value is that there was none."""
    _save(state_dir, {**_entries(state_dir), str(group): None})


def restore(state_dir: Path, check: bool = False, only: Collection[Path] | None = None) -> bool:
    """Put back what the journal holds, or `only` these paths, and tell whether anything had to change."""
    entries = _entries(state_dir)
    wanted = {Path(path): old for path, old in entries.items() if only is None or Path(path) in only}
    changed = any(_differs(path, old) for path, old in wanted.items())
    if check:
        return changed
    for path, old in [*reversed(wanted.items())] * _PASSES:
        if _differs(path, old):
            with contextlib.suppress(OSError):
                _put_back(path, old)
    stuck = {path: old for path, old in wanted.items() if _differs(path, old)}
    _save(state_dir, {it: old for it, old in entries.items() if Path(it) in stuck or Path(it) not in wanted})
    if stuck:
        said = "; ".join(f"{path} was {'absent' if old is None else old}" for path, old in stuck.items())
        raise FsrigError(
            f"The kernel would not let fsrig restore the settings that it had changed: {said}. "
            f"Reboot to restore them. To keep them as they are, remove {state_dir / JOURNAL}."
        )
    return changed


def _put_back(path: Path, old: Old) -> None:
    if old is None:
        cgroups.remove(path)
    else:
        for text in [old] if isinstance(old, str) else old:
            put(path, text)


def _differs(path: Path, old: Old) -> bool:
    """Whether a file needs restoring. It does not if its device or CPU has gone."""
    if old is None:
        return path.exists()
    return value(path) not in (old if isinstance(old, str) else old[-1], None)


def _entries(state_dir: Path) -> dict[str, Old]:
    """The entries that still apply. A reboot resets all settings, and an unmount those of its filesystem."""
    saved = journal.read(state_dir / JOURNAL)
    if not saved or saved["boot_id"] != boot_id():
        return {}
    gone = {path for path, inode in saved.get("inodes", {}).items() if _inode(path) != inode}
    return {path: old for path, old in saved["entries"].items() if path not in gone}


def _inode(path: str) -> int | None:
    """The next filesystem on a device has the same paths under /sys/fs, but they are new inodes."""
    with contextlib.suppress(OSError):
        return Path(path).stat().st_ino
    return None


def _save(state_dir: Path, entries: dict[str, Old]) -> None:
    if entries:
        inodes = {
            it: _inode(it) for it, old in entries.items() if old is not None and it.startswith("/sys/fs/")
        }
        journal.write(state_dir / JOURNAL, {"boot_id": boot_id(), "entries": entries, "inodes": inodes})
    else:
        (state_dir / JOURNAL).unlink(missing_ok=True)
