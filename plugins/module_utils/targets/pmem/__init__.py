"""Pmem targets: a region of persistent memory, as one fsdax or devdax namespace."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

from ...errors import FsrigError
from ...linux import cxl
from ...linux.devices import Device
from ...linux.facts import is_guest
from ...records import Target
from ...safety.rule import Params
from ..base import Kind, TargetSpec, with_cards
from . import namespaces
from .specs import namespace_spec, namespace_specs, pmem_targets


class Namespaced(Kind[TargetSpec]):
    """A target whose device is a namespace, which `roles` make and remove."""

    drivers: tuple[str, ...] = ("libnvdimm", "nfit", "nd_e820", "nd_pmem", "nd_btt", "dax_pmem", "device_dax")
    programs: tuple[str, ...] = ("ndctl", "ipmctl")
    dax = True
    roles = "ndctl role"

    def paths(self) -> list[str]:
        try:
            device = self.describe()["device"]
        except FsrigError:
            return []  # `role_problems` reports it.
        return [device] if device else []

    def describe(self) -> Target:
        target: Target = {**super().describe(), "backing": "pmem", "emulated": is_guest()}
        spec = namespace_spec(self.spec)
        if spec.mode == "devdax":
            target["mode"] = spec.mode
        matching = namespaces.candidates(spec, self.records.state_dir)
        if len(matching) != 1:
            return target
        region = matching[0]
        namespace = namespaces.ready(spec, region)
        target = {
            **target,
            "device": namespace.device if namespace else None,
            "devices": [str(namespace.device)] if namespace else [],
            "identity": region.identity,
            "size": namespace.size if namespace else region.size,
            "numa_node": region.numa_node,
            # DRAM belongs to its node, and modules to their whole socket.
            "socket": None if region.from_memmap else region.socket,
            "persistence_domain": region.persistence_domain,
            "emulated": target["emulated"] or region.from_memmap,
        }
        return with_cards(target, cxl.region_at(region.start))

    def bring_up(self) -> Device:
        path = self.describe()["device"]
        if path is None:
            raise FsrigError(f"{self.subject} has no device yet. Run the {self.roles} first.")
        return Device.at(path)


class Pmem(Namespaced):
    keys = dict.fromkeys(("socket", "region", "mode", "map", "module", "interleaved", "memory_mode"))
    backing = "pmem"
    is_up_at_boot = True

    @staticmethod
    def role_problems(targets: Sequence[TargetSpec], params: Params) -> list[str]:
        """Covers the namespaces of memmap and cxl targets too. Needs no tool, but finds more with ipmctl."""
        found, specs = [], []
        for target in pmem_targets(targets):
            try:
                specs.append(namespace_spec(target))
            except FsrigError as error:
                found.append(str(error))
        if not specs:
            return found
        # A host compiles what a module imports at every call, and few calls need the goals.
        from . import erase, review

        state_dir = Path(params["state_dir"])
        try:
            plan, coming = review.foresee(specs, state_dir)
        except FsrigError as error:
            return [*found, str(error)]
        seen = review.review(specs, state_dir, coming)
        to_erase = review.lost_to_goals(specs, plan.replaced) + seen.to_erase
        refusals = erase.refusals(erase.findings(to_erase, params), plan.cautions)
        return list(dict.fromkeys([*found, *plan.problems, *seen.problems, *refusals]))

    @staticmethod
    def sizes_to_come(targets: Sequence[TargetSpec], params: Params) -> dict[str, int]:
        """Those of the targets whose region a new goal will replace."""
        if not pmem_targets(targets):
            return {}
        from . import review

        try:
            coming = review.foresee(namespace_specs(targets), Path(params["state_dir"]))[1]
        except FsrigError:
            return {}  # `role_problems` reports it.
        return {spec.name: size for spec, size in coming.items() if spec.kind == "pmem"}
