"""The layers of a stack, by name, and which of them a recipe asks for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Mapping

from ..errors import FsrigError
from ..filesystems import recipes
from ..filesystems.base import Recipe
from ..filesystems.options import names_elsewhere
from ..records import Target
from ..units import MIB, format_size
from ..words import count, suggest
from .base import Layer
from .crypt import Crypt
from .filesystem import Filesystem
from .fuse import Fuse
from .lvm import Lvm
from .md import Md
from .nfs import Nfs
from .overlay import Overlay
from .served import Served
from .tmpfs import Tmpfs
from .volume import VolumeLayer
from .zfs import Zfs

_ALL: tuple[type[Layer], ...] = (Md, Crypt, Lvm, Filesystem, Zfs, Tmpfs, Overlay, Fuse, Nfs)
LAYERS = {each.name: each for each in _ALL}


@dataclass(frozen=True)
class Design:
    """A stack as it is asked for: each layer with its settings, from the bottom up."""

    recipe: Recipe
    layers: list[tuple[type[Layer], Any]]

    @property
    def under(self) -> list[tuple[type[VolumeLayer], Any]]:
        return [(layer, settings) for layer, settings in self.layers if issubclass(layer, VolumeLayer)]

    @property
    def has_label(self) -> bool:
        """Whether fsrig could recognise it later, and look into it. Any other stack ends with its block."""
        is_readable = self.recipe.has_files and not any(layer.loses_data for layer, _ in self.under)
        return is_readable and self.layers[0][0].has_label

    @property
    def study_only(self) -> str | None:
        """Why provisioning cannot have it, to follow the target's name."""
        reasons = [layer.study_only(settings) for layer, settings in self.under]
        if self.recipe.on_device and not self.has_label:
            reasons.append("would be left with no label, so fsrig could not tell later whose data it holds")
        return next(filter(None, reasons), None)

    def views(self, target: Target) -> list[Target]:
        """The target as each layer sees it, and last as the tool does."""
        views: list[Target] = [{**target, "count": self.recipe.count} if self.under else target]
        for layer, settings in self.under:
            views.append(
                {**layer.above(settings, views[-1]), "count": layer.gives(settings, views[-1]["count"])}
            )
        return views + views[-1:] * (len(self.layers) - len(self.under))

    def capacity(self, target: Target) -> int:
        """The bytes that the stack offers on a target, before the filesystem's own metadata."""
        top = self.views(target)[-1]
        return int(top["size"] * self.recipe.data_devices(top["count"] if self.under else self.recipe.count))

    @property
    def needs(self) -> list[str]:
        """The names under which its packages are listed."""
        return [self.recipe.type, *(it for layer, settings in self.layers for it in layer.needs(settings))]

    def share_out(self, devices: list[str]) -> tuple[list[str], list[str]]:
        """Of a target's devices, those for the bottom layer, and the log's if it has one."""
        return devices[: self.recipe.count], devices[-1:] if self.recipe.log else []

    def lacks_devices(self, target: Target) -> str | None:
        has, log = target.get("count", 1), bool(self.recipe.log)
        if has >= (needed := self.recipe.count + log):
            return None
        return (
            f"it takes {count(needed, 'device')}{', with one for the log' * log}, and the target has {has}. "
            "Give the target a higher `count`, or more `devices`."
        )

    def misfit(self, target: Target) -> str | None:
        """Why the stack cannot be built on such a target, whatever the host."""
        if target.get("mode") == "devdax" and self.recipe.on_device and self.layers:
            return "a devdax device takes no filesystem. Use type: none, with fio's dev-dax engine."
        if target.get("zoned") and self.recipe.on_device and (self.under or not self.recipe.takes_zones):
            return "the target is zoned. Use btrfs, f2fs or the type none, with no layer under it."
        if target.get("precondition") and self.recipe.asks_for_discard:
            return "it asks for discards, and the target is preconditioned. Remove one of the two."
        if lacking := self.lacks_devices(target):
            return lacking
        if 0 < target["size"] < (log := self.recipe.log or 0):
            return (
                f"its log of {format_size(log)} does not fit on a device of {format_size(target['size'])}. "
                "Make the log smaller."
            )
        views = self.views(target)
        if self.under and target["size"] and views[-1]["size"] < 8 * MIB:
            return f"its layers leave no room on {format_size(target['size'])}. Use a larger target."
        if self.recipe.wants_dax and target["dax"] and not views[-1]["dax"]:
            return "no layer under a filesystem passes DAX on, except linear lvm. Remove the mount option."
        return None

    def obstacle(self, target: Target) -> str | None:
        """Why this host cannot build the stack on the target."""
        if misfit := self.misfit(target):
            return misfit
        views = self.views(target)
        found = (layer.obstacle(settings, view) for (layer, settings), view in zip(self.layers, views))
        return next(filter(None, found), None) or self.recipe.obstacle(
            views[-1]["size"] or None, views[-1]["dax"]
        )


def parse(raw: object, dax: bool = False) -> Design:
    recipe, keys = recipes.parse(raw, dax), recipes.mapping(raw, dax)
    under, over = (
        [(LAYERS[name], it) for entry in listed(place, keys.get(place)) for name, it in entry.items()]
        for place in ("under", "over")
    )
    for served in (it for it, _ in over[:-1] if issubclass(it, Served)):
        raise FsrigError(
            f"nothing can be over the layer {served.name}: it could not be unmounted if the server died. "
            f"Put {served.name} last."
        )
    given = recipe.count
    for at, (layer, settings) in enumerate(under):
        assert issubclass(layer, VolumeLayer)
        if any(layer is earlier for earlier, _ in under[:at]):
            raise FsrigError(f"the layer {layer.name} is under the filesystem twice. List each layer once.")
        under[at] = layer, layer.complete(settings)
        given = layer.gives(under[at][1], given)
    recipe.check_count(given)
    middle = [(LAYERS.get(recipe.type, Filesystem), recipe)] if recipe.has_files else []
    return Design(recipe, [*under, *middle, *over])


def problems(raw: object) -> list[str]:
    """What is wrong with a recipe on any host."""
    try:
        parse(raw)
    except FsrigError as error:
        return [str(error)]
    return []


def listed(place: str, typed: Any) -> list[dict[str, dict[str, object]]]:
    """The value of `under` or `over`, checked, with each layer as {name: settings}."""
    known, found = [name for name, layer in LAYERS.items() if layer.place == place], []
    for entry in typed if isinstance(typed, list) else [typed] if typed else []:
        name, given = (
            next(iter(entry.items())) if isinstance(entry, dict) and len(entry) == 1 else (entry, {})
        )
        if name not in known:
            hint = suggest(str(name), known) if known else "fsrig has none. Remove it."
            raise FsrigError(f'"{name}" is not a layer to put {place} a filesystem. {hint}')
        keys, given = LAYERS[name].keys, given or {}
        if not isinstance(given, Mapping) or given.keys() - keys.keys():
            raise FsrigError(
                f"the layer {name} cannot take {given}. Its keys are: {', '.join(keys) or 'none'}."
            )
        for key in set(LAYERS[name].required) - given.keys():
            raise FsrigError(f"the layer {name} needs `{key}`. Write: {{{name}: {{{key}: ...}}}}")
        for pair in (f"{key}={value}" for key, value in given.items() if place == "under"):
            if names_elsewhere(pair):
                raise FsrigError(
                    f'"{pair}" of the layer {name} names another device or path, and fsrig writes only to '
                    "the target. Remove it."
                )
        found.append({name: {key: keys[key](value) for key, value in given.items()}})
    return found
