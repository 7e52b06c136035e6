"""The recipes that have names: the filesystem role's defaults, with the user's changes."""

from pathlib import Path
from typing import Any

from ansible.module_utils.common.yaml import yaml_load

from ...module_utils import layers
from ...module_utils.errors import FsrigError
from ...module_utils.targets import inventory
from . import variables

DEFAULTS = Path(__file__).resolve().parents[3] / "roles/filesystem/defaults/main.yml"
Recipes = dict[str, dict[str, Any]]


def table(overrides: Any = None) -> Recipes:
    """`overrides` is the variable filesystem_recipes. It replaces only the keys that it gives."""
    found: Recipes = yaml_load(DEFAULTS.read_text())["filesystem_recipes"]
    given = overrides or {}
    if not isinstance(given, dict) or not all(isinstance(keys, dict) for keys in given.values()):
        form = """-e '{"filesystem_recipes": {"xfs": {"mount": "noatime"}}}'"""
        raise FsrigError(f"filesystem_recipes is not a mapping of names to recipes. Write: {form}")
    for typed, keys in given.items():
        name = str(typed).lower()
        if name not in found and "type" not in keys:
            raise FsrigError(f"filesystem_recipes: {typed} needs a `type`. It is none of {', '.join(found)}.")
        found[name] = found.get(name, {}) | dict(keys)
        with variables.about(f"filesystem_recipes: {typed}"):
            layers.parse(found[name])
    return found


def look_up(raw: object, overrides: object = None) -> dict[str, Any]:
    """The host chooses from the table, because the default depends on whether each device has DAX."""
    recipe = raw if isinstance(raw, dict) and raw else {"name": raw, "among": table(overrides)}
    try:
        return {"recipe": recipe, "needs": layers.parse(recipe).needs}
    except FsrigError:
        return {"recipe": recipe, "needs": []}


def for_targets(
    targets: object, raw: object, overrides: object = None, chosen: object = ""
) -> dict[str, Any]:
    """The recipe of each target, or only of the `chosen` one: the target's own, or else `raw`."""
    listed = [dict(it) for it in inventory.check(targets)[0] if str(chosen) in ("", it["name"])]
    found = {it["name"]: look_up(it.get("filesystem") or raw, overrides) for it in listed}
    needs = {need for it in found.values() or [look_up(raw, overrides)] for need in it["needs"]}
    return {
        "recipes": {name: it["recipe"] for name, it in found.items()},
        "needs": sorted(needs),
        "is_overridden": bool(raw and listed) and all(it.get("filesystem") for it in listed),
    }
