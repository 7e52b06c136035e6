"""CXL targets: a region over one or more cards. A persistent region then gets a namespace, as pmem does."""

from __future__ import annotations

from pathlib import Path
from typing import ClassVar, Sequence

from ...errors import FsrigError
from ...linux.devices import Device
from ...records import Target
from ...safety.rule import Params
from ..base import TargetSpec, with_cards
from ..pmem import Namespaced
from ..pmem.specs import namespace_spec, serial_numbers
from . import layouts


class Cxl(Namespaced):
    keys: ClassVar = {"serials": serial_numbers, "mode": None, "map": None}
    required = ("serials",)
    drivers = ("cxl_acpi", "cxl_pci", "cxl_mem", "cxl_pmem", "dax_cxl")
    programs = ("cxl", "daxctl", "ndctl")
    backing = "pmem"
    roles = "cxl and ndctl roles"

    @staticmethod
    def role_problems(targets: Sequence[TargetSpec], params: Params) -> list[str]:
        try:
            specs = [namespace_spec(target) for target in targets if target["kind"] == "cxl"]
        except FsrigError:
            return []  # `Pmem.role_problems` reports it.
        return layouts.review(specs, Path(params["state_dir"]))[1]

    def describe(self) -> Target:
        target = super().describe()
        if "cxl" in target:
            return target
        region = layouts.plan(namespace_spec(self.spec), self.records.state_dir).region
        target = with_cards({**target, "size": region.size}, region)
        if region.persistent:
            return target
        device = layouts.devdax_of(region) if region.name else None
        identity = f"{','.join(region.serials)}+{region.size}"
        size = Device.at(device).size if device else region.size
        devices = [device] if device else []
        return {**target, "device": device, "devices": devices, "size": size, "identity": identity}
