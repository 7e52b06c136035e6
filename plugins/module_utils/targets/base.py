"""What a kind of target provides, and what several kinds share."""

from __future__ import annotations

import os
import time
from typing import Callable, ClassVar, Generic, Mapping, Sequence, TypedDict, TypeVar

from ..errors import FsrigError
from ..linux import cxl
from ..linux.devices import Device
from ..process import change
from ..records import Target
from ..safety import rule
from ..safety.rule import Finding, Params
from ..safety.state import Records
from ..words import one_of

# For the kinds that can be on SSDs.
PRECONDITION = {"precondition": one_of("steady", "written")}


class TargetSpec(TypedDict):
    """An entry of `storage_targets`, checked. Each kind declares its own keys in a subclass."""

    name: str
    kind: str


Spec = TypeVar("Spec", bound=TargetSpec)


class Kind(Generic[Spec]):
    """The storage of one target. Only `bring_up`, `at_stake` and `remove` may change the host.

    `keys` are the kind's inventory keys, each with the function that reads its value, or None to take it
    as typed. A kind that makes storage notes it under `record_key` in the target's record, before making
    it. `room_problems`, `removal`, `at_stake` and `remove` go by that record: their spec has only a name
    and a kind.
    """

    keys: ClassVar[Mapping[str, Callable[[object], object] | None]]
    required: tuple[str, ...] = ()
    drivers: tuple[str, ...] = ()  # the modules that a kernel is built with
    programs: tuple[str, ...] = ()  # those that make it, whose versions a run records
    record_key = ""
    dax = False
    backing = "disk"
    permanent = False  # teardown leaves the device, and the filesystem on it
    is_up_at_boot = False  # the device comes back by itself, with its data, so that fstab can name it

    def __init__(self, spec: Spec, params: Params) -> None:
        self.spec, self.params, self.name = spec, params, spec["name"]
        self.subject = f'target "{self.name}"'
        self.records = Records(params["state_dir"])

    @staticmethod
    def spec_fault(spec: Spec) -> str | None:
        """What is wrong with keys that are each well formed, to follow the target's name."""
        return None

    @staticmethod
    def joint_problems(specs: Sequence[Spec], params: Params) -> list[str]:
        """Why the targets of this kind cannot all be brought up."""
        return []

    @staticmethod
    def role_problems(targets: Sequence[TargetSpec], params: Params) -> list[str]:
        """For preflight, given every target: what would stop the kind's own roles, which run first."""
        return []

    @staticmethod
    def sizes_to_come(targets: Sequence[TargetSpec], params: Params) -> dict[str, int]:
        """For preflight, given every target: the sizes that those roles will change. 0 is unknown."""
        return {}

    def paths(self) -> list[str]:
        """The devices that the target is, or is made of."""
        raise NotImplementedError

    def findings(self) -> list[Finding]:
        """What each of its devices holds, of those that exist already."""
        return rule.assess_all(self.name, self.paths(), self.params)

    def lacking(self) -> str | None:
        """What it needs that the running kernel does not have."""
        return None

    def describe(self) -> Target:
        """Its entry in `storage_devices`; a prediction, with no device, where that is yet to be made."""
        target: Target = {
            "device": None,
            "devices": [],
            "numa_node": None,
            "socket": None,
            "geometry": None,
            "persistence_domain": None,
            "name": self.name,
            "kind": self.spec["kind"],
            "size": 0,
            "model": "",
            "serial": "",
            "dax": self.dax,
            "emulated": False,
            "backing": self.backing,
            "identity": "",
        }
        if state := self.spec.get("precondition"):
            target["precondition"] = str(state)
        return target

    def pending(self) -> str | None:
        """What `bring_up` would do. It starts with "build" or "replace" if that erases the findings."""
        return None

    def erases(self) -> bool:
        """Whether `bring_up` would erase the findings."""
        return (self.pending() or "").startswith(("build", "replace"))

    def bring_up(self) -> Device:
        """Its first device, made if need be, and ready to be measured."""
        raise NotImplementedError

    def room_problems(self) -> list[str]:
        """Why the recorded storage could no longer be filled."""
        return []

    def removal(self) -> str:
        """What `remove` would do."""
        raise NotImplementedError

    def rehearse(self, removing: bool) -> None:
        """For check mode: note the commands of a pending `bring_up`, or of `remove`."""

    def at_stake(self, check_mode: bool) -> list[Finding]:
        """What `remove` would destroy. Outside check mode, the storage may be attached to see."""
        raise NotImplementedError

    def remove(self) -> None:
        raise NotImplementedError


def with_devices(target: Target, paths: list[str], count: int) -> Target:
    """The target with its devices. `paths` is empty until all `count` of them are made."""
    target = {**target, "device": paths[0] if paths else None, "devices": paths}
    return {**target, "count": count} if count > 1 else target


def with_cards(target: Target, region: cxl.Region | None) -> Target:
    """The target, with what is known of the CXL cards that it lies on, if any."""
    if region is None:
        return target
    ids = ", ".join(dict.fromkeys(card.pci_id for card in region.cards))
    return {
        **target,
        "model": f"CXL {'persistent' if region.persistent else 'volatile'} memory, PCI ID {ids}",
        "serial": ",".join(region.serials),
        "cxl": region.facts,
        "backing": "pmem" if region.persistent else "ram",
        # A card belongs to the node of its slot, as a disk does.
        "numa_node": region.numa_node,
        "socket": None,
        "emulated": target["emulated"] or any(card.emulated for card in region.cards),
    }


def is_to_be_removed(name: str, params: Params) -> bool:
    """For teardown: `only` has the inventory's targets, checked, or is None for all."""
    return params.get("only") is None or any(target["name"] == name for target in params["only"])


def await_sync(subject: str, device: Device) -> None:
    """Wait until an md array is idle and whole. Any other device passes at once."""
    array = device.disk
    if array.read("md/array_state") == "read-auto":
        # In that state a pending resync waits for the first write.
        change(["mdadm", "--readwrite", array.path])
    while array.read("md/sync_action", "idle") not in ("idle", "frozen"):
        time.sleep(0.5)
    if array.read("md/degraded", "0") != "0" or array.read("md/sync_action") == "frozen":
        raise FsrigError(
            f"{subject} is degraded or frozen, so its timings would not be those of the array asked for. "
            "See /proc/mdstat, and repair the array or run the teardown playbook."
        )


def full_path(value: object) -> str:
    if not isinstance(value, str) or not value.startswith("/") or not value.isprintable():
        raise FsrigError(f"{value!r} is not a full path. Start it with a slash.")
    return value.rstrip(os.sep) or os.sep


def full_paths(value: object) -> list[str]:
    return [full_path(item) for item in (value if isinstance(value, (list, tuple)) else [value])]
