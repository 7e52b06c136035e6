"""Recipes as people type them: by name, or as a mapping."""

from __future__ import annotations

import re
from typing import Iterable, Mapping

from ..errors import FsrigError
from ..units import parse_size
from ..words import quote, suggest, truth
from . import FILESYSTEMS
from .base import Recipe
from .options import mkfs_options, mount_options
from .zfs import parse_properties, parse_vdev

_KEYS = (
    "type",
    "mkfs",
    "mount",
    "extsize",
    "align",
    "count",
    "log",
    "vdev",
    "properties",
    "under",
    "over",
    "kernels",
    "optional",
)


def mapping(raw: object, dax: bool = False) -> Mapping[str, object]:
    """A recipe's keys, also from a type's name, or from a `name` `among` a table of recipes."""
    named: Mapping[str, Mapping[str, object]] = {name: {"type": name} for name in FILESYSTEMS}
    if isinstance(raw, Mapping) and "among" in raw:
        raw, named = raw["name"], {**named, **raw["among"]}
    if not isinstance(raw, Mapping) or not raw:
        name = str(raw or ("xfs-dax" if dax else "xfs")).strip().lower()
        if name not in named:
            raise FsrigError(unsupported(name, named))
        return named[name]
    return raw


def parse(given: object, dax: bool = False) -> Recipe:
    """The filesystem of a recipe. `layers.parse` adds the layers under and over it."""
    raw = mapping(given, dax)
    for key in raw:
        if key not in _KEYS:
            raise FsrigError(f'the recipe has an unknown key, "{key}". {suggest(str(key), _KEYS)}')
    name = str(raw.get("type", "")).strip().lower()
    if name not in FILESYSTEMS:
        raise FsrigError(unsupported(name))
    kind = FILESYSTEMS[name]
    if kind.has_vdevs and raw.get("mkfs"):
        raise FsrigError(f"{name} has no mkfs. Give its options as `properties`, such as {{recordsize: 8k}}.")
    if not kind.on_device and raw.get("mkfs"):
        raise FsrigError(f"{name} has no mkfs. Remove the mkfs options, or give them under `mount`.")
    for place, has, what in (("under", kind.on_device, "device"), ("over", kind.has_files, "files")):
        if raw.get(place) and not has:
            raise FsrigError(
                f"the type {name} has no {what}, so no layer can be {place} it. Remove `{place}`."
            )
    recipe = kind(
        mkfs=tuple(mkfs_options(name, kind.mkfs_flags, kind.mkfs_long_flags, _text(raw.get("mkfs")))),
        mount=tuple(mount_options(_text(raw.get("mount")))),
        extsize=parse_size(raw["extsize"]) if raw.get("extsize") else None,
        align=truth(raw.get("align")) is not False,
        count=1 if raw.get("count") is None else parse_count(raw["count"]),
        log=None if raw.get("log") is None else parse_size(raw["log"]),
        vdev=parse_vdev(raw.get("vdev")),
        properties=tuple(parse_properties(raw.get("properties")).items()),
    )
    recipe.on([], "")  # raises if the user's options contradict `log`
    return recipe


def parse_count(value: object) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,2}", str(value).strip()):
        raise FsrigError(f"{quote(value)} is not a count. Write a whole number from 1 to 999.")
    return int(str(value))


def unsupported(word: str, names: Iterable[str] = FILESYSTEMS) -> str:
    """What to say of a type that fsrig lacks."""
    names, typed = list(names), word.strip().lower()
    # Real types are a letter apart, as zfs, jfs and xfs are. Of such names, only swapped letters are a typo.
    is_typo = not re.search(r"fs\d*$", typed) or any(sorted(typed) == sorted(name) for name in names)
    guess = suggest(typed, names)
    return (
        f"{quote(word)} is an unsupported type of filesystem. "
        + (f"{guess} " if is_typo and guess.endswith("?") else "")
        + f"fsrig has {', '.join(names)}. Another type takes one file in plugins/module_utils/filesystems: "
        'see "Add a part" in docs/how-to/extending.md.'
    )


def _text(value: object) -> str:
    text = " ".join(map(str, value)) if isinstance(value, (list, tuple)) else str(value or "")
    # The kernel cuts mount options off at one page.
    if len(text.encode(errors="replace")) > 4000:
        raise FsrigError(f"{quote(text)} is over 4,000 bytes, which is the limit for mkfs or mount options.")
    return text
