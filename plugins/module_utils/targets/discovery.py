"""All of a host's storage, and the target that each piece could be.

It only reads. `rule.assess` is not used, since that mounts fsrig's own filesystems to look inside.
"""

from __future__ import annotations

import os
from typing import Dict, List, TypedDict, Union

from ..errors import FsrigError
from ..filesystems import FILESYSTEMS
from ..linux import cxl, nvdimm, support, usage
from ..linux.devices import Device
from ..linux.names import stable_name
from ..linux.nvdimm import Module, Namespace, Region
from ..safety import content, inside, rule, startup
from ..safety.state import Records
from ..units import MIB, format_size
from ..words import count
from . import recorded
from .cxl import layouts
from .pmem import free_space
from .pmem.erase import why_hidden

# An entry of storage_targets.
Entry = Dict[str, Union[str, int, bool, List[str]]]
# From best to worst. A region has the state of its worst namespace.
FREE, UNSEEN, HOLDS, IN_USE = STATES = ("free", "unseen", "holds data", "in use")
# Smaller partitions belong to a boot loader, or are DOS extended partitions.
_SMALLEST_PARTITION = 16 * MIB


class Found(TypedDict):
    """A disk, a partition, an array or a region."""

    name: str  # the kernel's, in this boot
    what: str
    size: int
    state: str
    detail: str
    target: Entry | None  # None if no run could use it
    caution: str
    dax: bool
    numa_node: int | None
    socket: int | None


class Discovery(TypedDict):
    storage: list[Found]
    modules: list[str]
    filesystems: list[str]  # the types that the kernel has


def look(state_dir: str) -> Discovery:
    if os.geteuid() != 0:
        raise FsrigError("fsrig needs root to look at devices. Connect as root, or set ansible_become=true.")
    records = Records(state_dir)
    return {
        "storage": [*pmem(records), *cards(records), *disks(Device.all(), records)],
        "modules": modules(),
        "filesystems": [name for name in FILESYSTEMS if support.has_filesystem(name)],
    }


def disks(devices: list[Device], records: Records) -> list[Found]:
    """The block devices, except namespaces that fill their region: `pmem` lists those."""
    whole_regions = {one.namespaces[0].device for one in nvdimm.regions() if len(one.namespaces) == 1}
    paths: dict[str, Found] = {}
    for device in filter(_is_storage, devices):
        if device.path not in whole_regions:
            found = _disk(device, records)
            names = [it["target"]["name"] for it in paths.values() if it["target"]]
            if found["target"] and found["target"]["name"] in names:  # a further device of one target
                found["target"]["name"] = device.sysfs.name
            first = paths.setdefault(device.identity, found)
            if first is not found:
                found.update({"target": None, "detail": f"is another path to {first['name']}"})
                paths[device.path] = found
    return list(paths.values())


def _is_storage(device: Device) -> bool:
    """Not an empty drive, a CD, or the image of a snap."""
    is_image = bool(device.backing_file) and device.read("ro") == "1"
    least = 1 if device.disk == device else _SMALLEST_PARTITION
    return device.size >= least and not is_image and not device.sysfs.name.startswith(("sr", "fd"))


def _disk(device: Device, records: Records) -> Found:
    state, detail, owner = state_of(device, records)
    path = stable_name(device)
    target: Entry = {"name": owner or device.sysfs.name, "kind": "disk", "device": path or device.path}
    return {
        "name": device.sysfs.name,
        "what": _what(device),
        "size": device.size,
        "state": state,
        "detail": detail,
        "target": None if state == IN_USE or device.read("ro") == "1" else target,
        "caution": "" if path else "It has no stable name, so this may be another device after a reboot.",
        "dax": device.dax,
        "numa_node": device.numa_node,
        "socket": None,
    }


def _what(device: Device) -> str:
    members = ", ".join(member.sysfs.name for member in device.members)
    if device.disk != device:
        return f"partition of {device.disk.sysfs.name}"
    if device.backing_file:
        return f"loop device on {os.fsencode(device.backing_file).decode(errors='replace')}"
    if (device.sysfs / "md").exists():
        return f"md {device.read('md/level')} array of {members}"
    if members:
        return f"volume {device.read('dm/name')} on {members}"
    return device.model or ("disk in RAM" if device.in_memory else "pmem namespace" if device.dax else "disk")


def state_of(device: Device, records: Records) -> tuple[str, str, str | None]:
    """Its state, a phrase that says why, and the target for which fsrig has formatted it."""
    try:
        found = content.signatures(device)
        owner = rule.own_filesystem(device, found, records)
        maker = _maker(device, owner, records)
        if maker:
            return IN_USE, f'is fsrig\'s target "{maker}", until teardown', maker
        mount = owner and inside.own_mount(device, records.get(owner))
        uses = usage.users(device, [mount] if mount else []) or startup.reasons(device)
        if uses:
            return IN_USE, " and ".join(uses), owner
        state, detail = _content(device, found, owner)
    except (FsrigError, OSError) as error:
        uses = usage.lasting_uses(device)
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        return (IN_USE, " and ".join(uses), None) if uses else (UNSEEN, f"cannot be probed: {cause}", None)
    return state, detail + (", and is read-only" if device.read("ro") == "1" else ""), owner


def _maker(device: Device, owner: str | None, records: Records) -> str | None:
    """The target whose loop file, ramdisk or array this is."""
    if owner and "array" in records.get(owner):
        return owner
    made = (storage for name in records.all() for storage in recorded(name, {"state_dir": records.state_dir}))
    return next((it.name for it in made if it.record_key != "array" and device.path in it.paths()), None)


def _content(device: Device, found: list[content.Signature], owner: str | None) -> tuple[str, str]:
    if owner:
        return HOLDS, f'holds fsrig\'s filesystem for target "{owner}", and whatever was saved on it'
    if found:
        return HOLDS, f"holds {content.describe(device, found)}"
    # The safety rule never accepts a device this large as blank, and reading many would take an hour.
    if device.size > content.ZERO_LIMIT:
        return UNSEEN, "has no known signature, but is too large to be proved blank"
    if content.first_data(device) is not None:
        return HOLDS, "holds data with no known signature"
    return FREE, "holds only zeros"


def pmem(records: Records) -> list[Found]:
    """Each region, and each socket whose Optane modules give none."""
    regions = nvdimm.regions()
    found = [_region(region, regions, records) for region in regions]
    mapped = {region.socket for region in regions if region.optane}
    sockets = {module.socket for module in nvdimm.modules() if module.socket is not None}
    return found + [_without_region(socket) for socket in sorted(sockets - mapped)]


def _region(region: Region, regions: list[Region], records: Records) -> Found:
    hidden = why_hidden(region)
    parts = [] if hidden else [_namespace(one, records) for one in region.namespaces]
    if free_space.exists(region):
        then = ": a run reads it first" if free_space.can_be_read(region) else ""
        parts.append((UNSEEN, f"has {free_space.describe(region)}{then}", None))
    state = UNSEEN if hidden else max((part[0] for part in parts), key=STATES.index, default=UNSEEN)
    detail = "; ".join(part[1] for part in parts) or "has no namespace"
    target = _region_target(region, regions)
    if len(parts) == 1 and parts[0][2]:
        target["name"] = parts[0][2]
    if [one.mode for one in region.namespaces] == ["devdax"]:
        target["mode"] = "devdax"
    if [one.map for one in region.namespaces] == ["dev"]:
        target["map"] = "dev"  # or the namespace would be made anew
    is_usable = state != IN_USE and not hidden and not region.read_only
    ways = count(len(region.modules), "module")
    place = "" if region.socket is None else f" on socket {region.socket}"
    what = "pmem from memmap" if region.from_memmap else f"pmem, {ways}{place}"
    return {
        "name": region.name,
        "what": f"persistent memory on the {cxl.named(region.cards)}" if region.cards else what,
        "size": region.size,
        "state": state,
        "detail": hidden.replace(" Nothing was changed.", "").rstrip(".")
        if hidden
        else detail + (", and is read-only" if region.read_only else ""),
        "target": target if is_usable and all(one.device for one in region.namespaces) else None,
        "caution": "The region's name may change if the host reboots before the first run."
        if "region" in target
        else "",
        "dax": True,
        "numa_node": region.numa_node,
        "socket": None if region.from_memmap or region.cards else region.socket,
    }


def _region_target(region: Region, regions: list[Region]) -> Entry:
    """By socket where that asks for the layout that is there, since a region's name is not stable."""
    if region.cards and (on_cards := _cxl_target(region.cards)):
        return on_cards
    beside = [one for one in regions if one.socket == region.socket and not one.from_memmap]
    fitted = sum(module.socket == region.socket for module in nvdimm.modules() if module.optane)
    if region.socket is not None and not region.from_memmap:
        name = f"socket{region.socket}"
        target: Entry = {"name": name, "kind": "pmem", "socket": region.socket}
        if len(beside) == 1 and len(region.modules) >= fitted:
            return target
        if len(beside) == fitted and all(one.optane and len(one.modules) == 1 for one in beside):
            module = f"{region.modules[0].handle:#06x}"
            return {**target, "name": f"{name}-{module[2:]}", "interleaved": False, "module": module}
    return {"name": region.name, "kind": "pmem", "region": region.name}


def _namespace(namespace: Namespace, records: Records) -> tuple[str, str, str | None]:
    subject = f"{namespace.name} ({namespace.mode})"
    if namespace.mode == "system-ram":
        return IN_USE, f"{subject} is in use as system memory", None
    try:
        device = Device.at(namespace.device or "")
    except FsrigError:
        return UNSEEN, f"{subject} has no device to probe", None
    state, detail, owner = state_of(device, records)
    return state, f"{namespace.device} ({namespace.mode}) {detail}", owner


def _without_region(socket: int) -> Found:
    return {
        "name": f"socket{socket}",
        "what": f"pmem modules on socket {socket}",
        "size": 0,
        "state": UNSEEN,
        "detail": "has no region: its modules are in Memory Mode, not configured or not mapped",
        "target": {"name": f"socket{socket}", "kind": "pmem", "socket": socket},
        "caution": "It takes a new layout and a reboot.",
        "dax": True,
        "numa_node": None,
        "socket": socket,
    }


def cards(records: Records) -> list[Found]:
    """Volatile CXL regions, and the cards that are in no region. `pmem` lists the persistent regions."""
    regions = cxl.regions()
    found = [_volatile(region, records) for region in regions if not region.persistent]
    taken = {(serial, region.persistent) for region in regions for serial in region.serials}
    for card in (it for it in cxl.cards() if (it.serial, bool(it.pmem)) not in taken):
        alone = cxl.Region((card,), bool(card.pmem), card.pmem or card.ram, 0, card.name)
        if card.mapped_without_region:
            state, detail = IN_USE, "is mapped, perhaps as system memory, but this kernel shows no region"
        elif not card.enabled:
            state, detail = UNSEEN, "is disabled"
        elif card.pmem:
            state, detail = UNSEEN, "has no region: a run makes one, and then checks what it holds"
        else:
            state, detail = FREE, "has no region"
        found.append(_on_cards(alone, state, detail, is_usable=card.enabled))
    return found


def _volatile(region: cxl.Region, records: Records) -> Found:
    if device := layouts.devdax_of(region):
        state, detail, _ = state_of(Device.at(device), records)
        return _on_cards(region, state, f"{device} {detail}", is_usable=True)
    drivers = cxl.dax_drivers(region).values()
    if not drivers or "kmem" in drivers:
        return _on_cards(region, IN_USE, "is in use as system memory", is_usable=False)
    return _on_cards(region, UNSEEN, "is not one devdax device", is_usable=False)


def _on_cards(region: cxl.Region, state: str, detail: str, is_usable: bool) -> Found:
    target = _cxl_target(region.serials) if is_usable and state != IN_USE else None
    kind = "persistent" if region.persistent else "volatile"
    return {
        "name": region.name,
        "what": f"{kind} memory on the {cxl.named(region.serials)}",
        "size": region.size,
        "state": state,
        "detail": detail,
        "target": {**target, "mode": "devdax"} if target and not region.persistent else target,
        "caution": ""
        if region.persistent
        else "It takes no filesystem: only fio's dev-dax engine runs on it.",
        "dax": True,
        "numa_node": region.numa_node,
        "socket": None,
    }


def _cxl_target(serials: tuple[str, ...]) -> Entry | None:
    """None if a card has no serial number."""
    if not serials or not all(serial.startswith("0x") for serial in serials):
        return None
    return {"name": f"cxl-{serials[0][2:]}", "kind": "cxl", "serials": list(serials)}


def modules() -> list[str]:
    """A sentence for each socket's modules, and for each CXL card."""
    groups: dict[str, list[Module]] = {}
    # The kernel also lists each persistent card as a module.
    for module in (it for it in nvdimm.modules() if not it.is_card):
        kind = f"Optane on socket {module.socket}" if module.optane else "NVDIMMs"
        groups.setdefault(kind, []).append(module)
    if not groups and (nvdimm.SYS / "firmware/acpi/tables/NFIT").exists() and not nvdimm.regions():
        return ["The firmware has a table of NVDIMMs, but the kernel shows none. See `modprobe nfit`."]
    lines = [f"{kind}: {', '.join(map(_module, group))}" for kind, group in groups.items()]
    return lines + [_card(card) for card in sorted(cxl.cards(), key=lambda card: card.serial)]


def _card(card: cxl.Card) -> str:
    sizes = {"persistent": card.pmem, "volatile": card.ram}
    facts = [f"{format_size(size)} {kind}" for kind, size in sizes.items() if size]
    facts += [f"node {card.numa_node}"] * (card.numa_node is not None)
    facts += [f"link {card.link}", *["emulated"] * card.emulated]
    return f"CXL card {card.serial} ({card.name}): {', '.join(facts)}"


def _module(module: Module) -> str:
    name = module.name if module.socket is None else f"{module.handle:#06x}"
    return f"{name} (locked)" if module.locked else name
