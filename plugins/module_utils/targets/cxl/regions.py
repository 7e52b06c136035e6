"""Making each cxl target's region, and removing those that fsrig made.

Making a region writes nothing to a card. It shows what the card holds, and the safety rule then judges that.
"""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Iterator, TypedDict

from ... import journal
from ...errors import FsrigError, refuse
from ...linux import cxl, nvdimm, usage
from ...linux.cxl import Region
from ...linux.devices import Device
from ...linux.facts import is_guest
from ...linux.processes import boot_id
from ...process import change, note
from ...safety import inside, rule
from ...safety.rule import Finding, Params
from ...safety.state import Records
from ..base import is_to_be_removed
from ..pmem import fsdax, namespaces
from ..pmem.specs import NamespaceSpec
from . import layouts
from .layouts import Layout, RegionRecord


class RegionResult(TypedDict):
    changed: bool
    changes: list[str]


def provide(specs: list[NamespaceSpec], params: Params, check_mode: bool) -> RegionResult:
    """A region that is there already is used as it is, whoever made it."""
    state_dir = Path(params["state_dir"])
    specs = [spec for spec in specs if spec.kind == "cxl"]
    refuse(layouts.review(specs, state_dir)[1])
    changes = []
    for spec in specs:
        # Planned again, as an earlier target's region may have filled a window.
        layout = layouts.plan(spec, state_dir)
        if layout.window:
            changes.append(f"{spec}: make a region of the {cxl.named(layout.region.serials)}.")
            if check_mode:
                note(_create_command(layout))
            else:
                _make(spec, layout, params)
        elif not check_mode:
            record = layouts.records(state_dir).get(spec.name, {})
            if not layouts.own_region(record) and record != _record_of(layout.region):
                journal.write(layouts.record_path(state_dir, spec.name), _record_of(layout.region))
    return {"changed": bool(changes), "changes": changes}


def remove(params: Params, check_mode: bool) -> RegionResult:
    """Remove the regions that fsrig made, with its namespaces in them, and no other."""
    state_dir = Path(params["state_dir"])
    names = [name for name in layouts.records(state_dir) if is_to_be_removed(name, params)]
    changes = [line for name in names for line in _bring_back(name, params, check_mode)]
    records = layouts.records(state_dir)
    own = {name: region for name in names if (region := layouts.own_region(records[name]))}
    found = [finding for name, region in own.items() for finding in _at_stake(name, region, params)]
    refuse(finding.refusal for finding in found if finding.refusal)
    if check_mode:
        changes += [finding.erasure for finding in found]
    elif own:
        changes += fsdax.remove({**params, "only": [{"name": name} for name in own]}, False)["changes"]
    # Linux releases the decoders of a shared port only from the highest address down.
    for name, region in sorted(own.items(), key=lambda item: -item[1].start):
        changes.append(f'target "{name}": remove {region.name}.')
        (note if check_mode else change)(_destroy_command(region))
        if not check_mode and not region.persistent:
            rule.forget(name, params)
    for name in names if not check_mode else ():
        layouts.record_path(state_dir, name).unlink()
    return {"changed": bool(changes), "changes": changes}


def _record_of(region: Region) -> RegionRecord:
    return {"serials": list(region.serials), "granularity": region.granularity, "size": region.size}


def _create_command(layout: Layout) -> list[str]:
    """Without a size, cxl would silently make a smaller region where the window is short."""
    region, window = layout.region, layout.window.name if layout.window else ""
    kind, names = "pmem" if region.persistent else "ram", [card.name for card in region.cards]
    granularity, size = str(region.granularity), str(region.size)
    return ["cxl", "create-region", "-d", window, "-t", kind, "-g", granularity, "-s", size, "-m", *names]


def _destroy_command(region: Region) -> list[str]:
    return ["cxl", "destroy-region", "--force", region.name]


def _make(spec: NamespaceSpec, layout: Layout, params: Params) -> None:
    path = layouts.record_path(Path(params["state_dir"]), spec.name)
    before = journal.read(path)
    record: RegionRecord = {**_record_of(layout.region), "boot_id": boot_id()}
    journal.write(path, record)
    with contextlib.nullcontext() if layout.region.persistent else _without_dax_drivers():
        try:
            change(_create_command(layout))
        except FsrigError as error:
            if not layouts.own_region(record):
                journal.write(path, before) if before else path.unlink()
            hint = " From Linux 6.2 on, a guest makes no region if its CPU has the hypervisor flag."
            raise FsrigError(
                f"{spec} did not get its region: {error}\nSee dmesg.{hint * is_guest()}"
            ) from None
        finally:
            nvdimm.await_new_devices()
    region = layouts.own_region(record)
    if region is None:
        raise FsrigError(
            f"{spec}: cxl made no region of the cards in the order asked for. See `cxl list -RT`."
        )
    journal.write(path, {**record, "uuid": region.uuid})
    if not region.persistent:
        for name in cxl.dax_drivers(region):
            change(["daxctl", "reconfigure-device", "--mode=devdax", name])
        nvdimm.await_new_devices()
        device = layouts.devdax_of(region)
        if device is None:
            raise FsrigError(f"{spec}: {region.name} has no devdax device. Boot with CONFIG_DEV_DAX_CXL.")
        # Volatile memory that was not mapped holds nobody's data.
        rule.record_created(spec.name, device, params)


@contextlib.contextmanager
def _without_dax_drivers() -> Iterator[None]:
    """The driver kmem would make a new volatile region system RAM, which cannot always be taken back."""
    switch = cxl.SYS / "bus/dax/drivers_autoprobe"
    before = switch.read_text()
    switch.write_text("0")
    try:
        yield
    finally:
        switch.write_text(before)


def _bring_back(name: str, params: Params, check_mode: bool) -> list[str]:
    """After a reboot, fsrig's namespace can be removed only once its region has been made again."""
    state_dir = Path(params["state_dir"])
    if name not in namespaces.made(state_dir).values():
        return []
    spec = NamespaceSpec(name, "cxl", serials=tuple(layouts.records(state_dir)[name]["serials"]))
    try:
        layout = layouts.plan(spec, state_dir)
    except FsrigError as error:
        return [f"fsrig's namespace stays on the cards, as their region cannot be made: {error}"]
    if layout.window and not check_mode:
        _make(spec, layout, params)
    return [f"{spec}: make its region again, to remove fsrig's namespace."] if layout.window else []


def _at_stake(name: str, region: Region, params: Params) -> list[Finding]:
    """A volatile region's content is lost with it. A persistent one keeps its own, but must not be in use."""
    subject = f'target "{name}" ({region.name})'
    drivers = cxl.dax_drivers(region)
    if "kmem" in drivers.values():
        return [rule.in_use(subject, ["is in use as system memory"])]
    if not region.persistent:
        return [rule.assess(name, f"/dev/{device}", params) for device, driver in drivers.items() if driver]
    uses = []
    record = Records(params["state_dir"]).get(name)
    for part in (it for it in nvdimm.regions() if region.contains(it.start)):
        for device in (Device.at(it.device) for it in part.namespaces if it.device):
            mount = inside.own_mount(device, record)
            uses += [
                f"has {device.path}, which {use}" for use in usage.users(device, [mount] if mount else [])
            ]
    return [rule.in_use(subject, uses)] if uses else []
