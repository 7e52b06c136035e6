"""Users' mkfs and mount options: split as a shell would, and kept to the target."""

from __future__ import annotations

import getopt
import re
import shlex

from ..errors import FsrigError

_LABEL_FLAGS = ("-L", "--label")
_DEVICE_KEY = re.compile(r".*(dev|device|path)", re.IGNORECASE)
# These write elsewhere, or show another part of the filesystem, though their names do not say so.
_MKFS_KEYS = re.compile(r"name|file|offset|journal_dev", re.IGNORECASE)
_MOUNT_KEYS = re.compile(
    r"(usr|grp)jquota|subvol(id)?|r?bind|move|remount|loop|offset|sizelimit|u?helper|x-.*|verity\..*",
    re.IGNORECASE,
)


def names_elsewhere(option: str) -> bool:
    """The rule for each `key=value` that a user gives a stack: it has no path, and no key for a device.

    The key counts because a device also has names without a slash: a number, a label or a relative path.
    """
    key, is_pair, _ = option.partition("=")
    return "/" in option or bool(is_pair and _DEVICE_KEY.fullmatch(key))


def mkfs_options(kind: str, short: str, long: str, text: str) -> list[tuple[str, str]]:
    """Each flag with its value, which is empty for a flag that takes none. Only the given flags pass."""
    try:
        pairs, others = getopt.getopt(_split("mkfs", text), short, long.split())
    except getopt.GetoptError as error:
        flag = ("-" if len(error.opt) == 1 else "--") + error.opt
        if "requires argument" in error.msg:
            raise FsrigError(f'the mkfs option "{flag}" has no value. Give it one.') from None
        allowed = " ".join(f"-{letter}" for letter in short.replace(":", ""))
        raise FsrigError(
            f'the mkfs option "{flag}" is not known to keep to the target. Remove it; mkfs.{kind} may be '
            f"given {allowed}."
        ) from None
    if others:
        raise _elsewhere("mkfs", others[0])
    for flag, value in pairs:
        if not value and (f"{flag[1:]}:" in short or f"{flag[2:]}=" in long.split()):
            raise FsrigError(f'the mkfs option "{flag}" has no value. Give it one.')
        keys = [] if flag in _LABEL_FLAGS else suboptions(value)
        if "uuid" in keys:
            raise FsrigError(
                "the mkfs options set a UUID, which fsrig must set to recognise its filesystem. Remove it."
            )
        parts = re.split(r"[,\s]+", value) if keys else []
        if any(map(names_elsewhere, parts)) or any(_MKFS_KEYS.fullmatch(key.lstrip("+")) for key in keys):
            raise _elsewhere("mkfs", f"{flag} {value}")
    return pairs


def suboptions(value: str) -> list[str]:
    """The names in a value such as su=2m,sw=1."""
    return [part.split("=")[0] for part in re.split(r"[,\s]+", value) if part]


def mount_options(text: str) -> list[str]:
    """The options in text such as `noatime,dax` or `-o noatime -o dax`."""
    found = [part for word in _split("mount", text) if word != "-o" for part in word.split(",") if part]
    for option in found:
        if option.startswith("-"):
            raise FsrigError(f'"{option}" is not a mount option. List them as after -o, such as noatime,dax.')
        if names_elsewhere(option) or '"' in option or _MOUNT_KEYS.fullmatch(option.split("=")[0]):
            raise _elsewhere("mount", option)
    return found


def _split(command: str, text: str) -> list[str]:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise FsrigError(f"the {command} options cannot be split into words: {str(error).lower()}.") from None
    if not "".join(words).isprintable():
        raise FsrigError(f"the {command} options hold a control character. Remove it.")
    return words


def _elsewhere(command: str, option: str) -> FsrigError:
    return FsrigError(
        f'the {command} option "{option}" names another device or path, and fsrig writes only to the '
        "target. Remove it."
    )
