"""Changing a kernel's .config, and checking that the changes took effect."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from ....module_utils import layers
from ....module_utils.targets import KINDS
from ....module_utils.words import suggest

# A distribution's config names signing keys that we lack, and debug information triples build time.
USUAL = {
    "SYSTEM_TRUSTED_KEYS": '""',
    "SYSTEM_REVOCATION_KEYS": '""',
    "MODULE_SIG_KEY": '"certs/signing_key.pem"',
    "DEBUG_INFO": "n",
    **{f"DEBUG_INFO_{kind}": "n" for kind in ("DWARF_TOOLCHAIN_DEFAULT", "DWARF4", "DWARF5", "BTF")},
    "DEBUG_INFO_NONE": "y",
    "WERROR": "n",
}
# Options whose value names a file that the build reads.
_INPUT = re.compile(r'^CONFIG_\w+_(?:FILE|KEYS?|SOURCE|LIST|WHITELIST|BOOT_POLICY)="([^"]+)"\n', re.MULTILINE)
_LINE = re.compile(r"^(?:CONFIG_(\w+)=(.*)|# CONFIG_(\w+) is not set)$\n?", re.MULTILINE)


def drivers(recipes: Iterable[object]) -> set[str]:
    """The modules for these stacks, and for every kind of target, which may not be loaded yet."""
    designs = [layers.parse(recipe) for recipe in recipes]
    own = [(it.recipe.type, *it.recipe.drivers) for it in designs]
    own += [layer.drivers for it in designs for layer, _ in it.layers]
    return set().union(*own, *(kind.drivers for kind in KINDS.values()))


def starting_point(text: str, tree: Path) -> str:
    """The host's config for a plain tree. An option that names a missing file gets its default."""
    return changed(_INPUT.sub(lambda line: line[0] if (tree / line[1]).exists() else "", text), USUAL)


def changed(text: str, changes: Mapping[str, str]) -> str:
    kept = _LINE.sub(lambda line: "" if (line[1] or line[3]) in changes else line[0], text)
    added = (
        f"# CONFIG_{name} is not set" if it == "n" else f"CONFIG_{name}={it}" for name, it in changes.items()
    )
    return "\n".join([kept.rstrip("\n"), *added, ""])


def faults(text: str, changes: Mapping[str, str], tree: Path) -> list[str]:
    """A sentence for each change that Kconfig has undone, or that names no option."""
    values = {line[1] or line[3]: line[2] or "n" for line in _LINE.finditer(text)}
    known = _options(tree) if changes.keys() - values.keys() else values.keys()
    found = []
    for name, wanted in changes.items():
        if name not in known:
            found.append(f"this source has no option {name}. {suggest(name, known)}")
        elif (value := values.get(name, "n")) != wanted:
            found.append(
                f"{name} is {value} and not {wanted}. It has no prompt, or other options decide it: "
                "see its Kconfig entry."
            )
    return found


def _options(tree: Path) -> set[str]:
    texts = (path.read_text("latin-1") for path in tree.rglob("Kconfig*") if path.is_file())
    return {name for text in texts for name in re.findall(r"(?m)^\s*(?:menu)?config\s+(\w+)", text)}
