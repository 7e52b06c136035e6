"""A trial boot's command line, made from that of the host's own entry."""

from __future__ import annotations

import re
import shlex
from typing import Mapping

from ..errors import FsrigError
from ..linux import system
from ..words import suggest

# Is on the command line of a trial boot, with a digest of what was asked.
MARK = "fsrig.kernel="
# A kernel or initramfs that fails must reboot, and so reach the host's own kernel.
_RECOVERY = ["rd.shell=0", "rd.emergency=reboot"]
_PANIC = "panic=30"
FOR_RECOVERY = (_PANIC, *_RECOVERY)


def running_marks() -> list[str]:
    """Empty on the host's own kernel."""
    return [word for word in system.command_line() if word.startswith(MARK)]


def expanded(words: list[str], variables: Mapping[str, str], remove: list[str]) -> list[str]:
    """With the words of a GRUB variable in its place, if one of them is to be removed."""
    found = []
    for word in words:
        name = re.fullmatch(r"\$\{?(\w+)\}?", word)
        inside = system.words(variables.get(name[1], "")) if name else []
        found += inside if any(_is_named(each, remove) for each in inside) else [word]
    return found


def check(base: list[str], add: list[str], remove: list[str]) -> list[str]:
    """Notes on names that remove nothing. If all are such, two equal kernels might be compared: refuse."""
    # A name may be there only to make way for an argument that is added.
    missing = [name for name in remove if not any(_is_named(word, [name]) for word in base + add)]
    if not missing:
        return []
    said = f"args_remove names {' and '.join(missing)}, which the host's boot entry does not have."
    if missing == remove:
        hint = suggest(missing[0], [word.partition("=")[0] for word in base])
        raise FsrigError(f"{said} Nothing was changed. Correct it, or take it out. {hint}".rstrip())
    return [said]


def build(base: list[str], add: list[str], remove: list[str], marks: list[str]) -> list[str]:
    """In GRUB's spelling, whose quotes work like a shell's."""
    # What follows -- is for init, and the kernel ignores it.
    end = base.index("--") if "--" in base else len(base)
    words = [word for word in base[:end] if not _is_named(word, remove)] + [shlex.quote(it) for it in add]
    panics = [word for word in words if word.startswith("panic=")]
    recovery = [] if panics and panics[-1] != "panic=0" else [_PANIC]
    if system.installed("dracut"):
        recovery += _RECOVERY
    return words + recovery + marks + base[end:]


def left_over(add: list[str], remove: list[str]) -> list[str]:
    """What the running kernel has on its command line, although it was to be removed."""
    ours = {_plain(word) for word in (*add, *FOR_RECOVERY)}
    running = [*system.command_line(), "--"]
    return [it for it in running[: running.index("--")] if _is_named(it, remove) and _plain(it) not in ours]


def _is_named(word: str, names: list[str]) -> bool:
    return not {_plain(word), _plain(word).partition("=")[0]}.isdisjoint(map(_plain, names))


def _plain(word: str) -> str:
    """As the kernel reads it: without quotes, and with - and _ the same in a name."""
    name, equals, value = re.sub(r"""["'\\]""", "", word).partition("=")
    return name.replace("-", "_") + equals + value
