"""Memmap targets: DRAM that the kernel is told to treat as persistent memory."""

from __future__ import annotations

from typing import ClassVar, Sequence

from ...records import Target
from ...safety.rule import Params
from ...units import parse_size
from ..base import TargetSpec
from ..pmem import Namespaced


class Memmap(Namespaced):
    keys: ClassVar = {"size": parse_size, "start": None, "node": None, "map": None}
    required = ("size",)
    backing = "ram"
    roles = "memmap and ndctl roles"

    @staticmethod
    def role_problems(targets: Sequence[TargetSpec], params: Params) -> list[str]:
        if not any(target["kind"] == "memmap" for target in targets):
            return []
        # With it comes the boot loader's code, which a host would compile at every call.
        from . import placement

        return placement.plan(targets, params)[1]

    def describe(self) -> Target:
        target = super().describe()
        size = target["size"] or parse_size(self.spec.get("size"))
        return {**target, "size": size, "emulated": True}
