"""The host that `fsrig plan` plans for: what an inventory and the options state, and the rest assumed."""

import argparse
from collections.abc import Mapping, Sequence
from typing import Any, cast

from ...module_utils import layers
from ...module_utils.errors import FsrigError
from ...module_utils.records import Environment
from ...module_utils.targets import KINDS
from ...module_utils.units import GIB, parse_size
from ..discovery import inventory
from ..plan import needs
from ..study import values, variables
from ..study.matrix import TargetCapacity
from ..study.model import Study
from ..study.problems import pick
from ..study.targets import named

# The options that an inventory can set, as bench_NAME.
_RUN_OPTIONS = ("scale", "only", "rounds", "budget", "monitors", "noise")


class PlannedHost:
    def __init__(self, args: argparse.Namespace) -> None:
        if args.limit and args.inventory is None:
            raise FsrigError("--limit names a host of an inventory. Give that with -i.")
        self.args = args
        self.notes: list[str] = []
        self.name, self.stated = (
            ("", {}) if args.inventory is None else inventory.read(args.inventory, args.limit)
        )

    def run_options(self) -> dict[str, Any]:
        """The inventory's value for each option of the run that is not given."""
        found = {it: self.stated.get(f"bench_{it}") for it in _RUN_OPTIONS if getattr(self.args, it) is None}
        found = {name: value for name, value in found.items() if value}
        if templates := [name for name, value in found.items() if "{{" in str(value)]:
            names = ", ".join(f"bench_{name}" for name in templates)
            self.notes.append(f"Left out, as only a playbook can fill in a template: {names}.")
        found = {name: value for name, value in found.items() if name not in templates}
        if found:
            self.notes.append(f"From the inventory: {', '.join(f'bench_{k}={v}' for k, v in found.items())}.")
        if "scale" in found:
            found["scale_is_default"] = True
        return found

    def environment(self, study: Study) -> Environment:
        if not self.name:
            return self._assumed(study, self._alike_targets(study))
        is_discovered, dax = "fsrig_discovered" in self.stated, bool(needs.study_needs(study)["dax"])
        for flag in ("kind", "targets", *(("cores", "size", "memory") if is_discovered else ())):
            if getattr(self.args, flag):
                raise FsrigError(f"-i and --{flag} both describe the host. Leave one out.")
        with variables.about(self.name):
            found = self._discovered(dax) if is_discovered else self._stated(study)
            if dax and not any(target["dax"] for target in found["targets"].values()):
                raise FsrigError("the study needs DAX, which no target has. Add a pmem or memmap target.")
        self._count_devices(study, found)
        return found

    def _count_devices(self, study: Study, found: Environment) -> None:
        """Give each target the inventory's number of devices, and note the stacks that need more."""
        for spec in inventory.targets_of(self.stated):
            target = found["targets"][spec["name"]]
            if spec["kind"] != "raid":
                target["count"] = spec.get("count") or len(spec.get("devices", ())) or 1
            for name, stack in study.filesystems.items():
                if lacking := layers.parse(stack.model_dump()).lacks_devices(target):
                    self.notes.append(f'"{name}" will be skipped on target "{spec["name"]}": {lacking}')

    def _discovered(self, dax: bool) -> Environment:
        found, notes = inventory.discovered(self.stated, dax)
        self.notes += notes
        return found

    def _stated(self, study: Study) -> Environment:
        if not (targets := inventory.targets_of(self.stated)):
            raise FsrigError("storage_targets is empty. Add a target.")
        unsized = ", ".join(target["name"] for target in targets if "size" not in target)
        assumed = {"cores": "the cores", "memory": "the memory", "size": unsized and f"the size of {unsized}"}
        if missing := {flag: what for flag, what in assumed.items() if what and not getattr(self.args, flag)}:
            self.notes.append(
                f"Assumed, as the inventory does not state them: {'; '.join(missing.values())}. Give "
                f"{', '.join(f'--{flag}' for flag in missing)}, or run the playbook discover."
            )
        return self._assumed(study, targets)

    def _alike_targets(self, study: Study) -> list[dict[str, str]]:
        with variables.about("--kind"):
            needed = study.needs.kinds or ["pmem" if study.needs.dax else "disk"]
            kind = pick(self.args.kind or needed[0], KINDS, "a kind of target")
        with variables.about("--targets"):
            if (count := values.count(self.args.targets or "1")) > 64:
                raise FsrigError("give at most 64.")
        names = [f"{kind}{number}" if count > 1 else kind for number in range(count)]
        # Assume the targets that the study's claims name.
        claimed = named(study)
        return [{"name": name, "kind": kind} for name in (*claimed, *names[len(claimed) :])]

    def _assumed(self, study: Study, targets: Sequence[Mapping[str, Any]]) -> Environment:
        args = self.args
        with variables.about("--cores"):
            cores = values.count(args.cores) if args.cores else needs.cores_named(study) or 8
            if cores > 8192:
                raise FsrigError("Linux runs on at most 8192 CPUs.")
        with variables.about("--memory"):
            memory = values.size(args.memory or "16g")
        with variables.about("--size"):
            size = values.size(args.size) if args.size else 0
        if not size:
            size = max(100 * GIB, needs.ample_size(study, TargetCapacity("", cores, size=0, memory=memory)))
        described = {
            target["name"]: {
                "kind": target["kind"],
                "cpus": list(range(cores)),
                "size": parse_size(target.get("size", size)),
                "dax": KINDS[target["kind"]].dax,
                "mode": target.get("mode"),
                "backing": target.get("backing", KINDS[target["kind"]].backing),
            }
            for target in targets
        }
        return cast(Environment, {"memory": memory, "targets": described})
