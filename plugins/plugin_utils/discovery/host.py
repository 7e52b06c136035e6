"""A host as discovery found it: the targets that it could have, and what a plan must know of them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict, cast

from ...module_utils.errors import FsrigError
from ...module_utils.linux import topology
from ...module_utils.linux.md import data_disks
from ...module_utils.records import Environment, HostFacts
from ...module_utils.targets import KINDS
from ...module_utils.targets.discovery import HOLDS, Discovery, Entry, Found
from ...module_utils.targets.pmem.specs import namespace_spec, serial_numbers
from ...module_utils.units import format_size, parse_size

LOOP: Entry = {"name": "scratch", "kind": "loop", "size": "2g"}
_FEWEST_FOR_RAID_10 = 4


class Capacity(TypedDict):
    mode: NotRequired[str]  # devdax, where discovery found or needs that
    size: int
    dax: bool
    cores: dict[str, int]  # for each choice of a workload's `cpus`


class Record(TypedDict):
    """The inventory's variable `fsrig_discovered`."""

    memory: int
    cores: dict[str, int]  # of a target that belongs to no node
    storage: dict[str, Capacity]  # by `key_of`, the likeliest choice first


@dataclass
class Host:
    name: str
    facts: HostFacts
    found: Discovery
    settings: dict[str, object]

    @property
    def usable(self) -> list[tuple[Entry, Found]]:
        """The largest first, but those that hold data last."""
        ranked = sorted(self.found["storage"], key=lambda it: (it["state"] == HOLDS, -it["size"]))
        return [(each["target"], each) for each in ranked if each["target"]]

    def arrays(self) -> list[tuple[Entry, list[Found]]]:
        """A RAID 10 for each set of identical disks that hold no known data."""
        alike = defaultdict(list)
        for target, each in self.usable:
            is_disk = target["kind"] == "disk" and not each["dax"] and not each["caution"]
            if is_disk and each["state"] != HOLDS and not each["what"].startswith("partition"):
                alike[each["what"], each["size"]].append((str(target["device"]), each))
        sets = [disks[: len(disks) // 2 * 2] for disks in alike.values() if len(disks) >= _FEWEST_FOR_RAID_10]
        arrays = []
        for number, disks in enumerate(sets):
            devices = [device for device, _ in disks]
            entry: Entry = {"name": f"array{number or ''}", "kind": "raid", "level": 10, "devices": devices}
            arrays.append((entry, [found for _, found in disks]))
        return arrays

    def record(self) -> Record:
        storage: dict[str, Capacity] = {
            key_of(target): {
                "size": it["size"],
                "dax": it["dax"],
                "cores": self._cores(it["numa_node"], it["socket"]),
            }
            for target, it in self.usable
        }
        for target, _ in self.usable:
            if "mode" in target:
                storage[key_of(target)]["mode"] = str(target["mode"])
        return {"memory": self.facts["memory"], "cores": self._cores(None, None), "storage": storage}

    def _cores(self, node: int | None, socket: int | None) -> dict[str, int]:
        cpus = self.facts["cpu"]["cpus"]
        try:
            local = topology.pin(cpus, node if socket is None else None, socket=socket)
        except FsrigError:
            local = topology.pin(cpus, None)  # A run reports a NUMA node without CPUs.
        choices = {"local": local, **topology.others(cpus, node, socket=socket)}
        return {choice: len(chosen) for choice, chosen in choices.items()}


def key_of(target: Mapping[str, Any]) -> str:
    """A key for the storage behind a disk, pmem or cxl target, independent of the target's name."""
    if target["kind"] == "cxl":
        return ",".join(sorted(serial_numbers(target["serials"])))
    if target["kind"] != "pmem":
        return str(target["device"])
    spec = namespace_spec(target)
    return spec.region or f"socket{spec.socket}" + ("" if spec.module is None else f"-{spec.module:04x}")


def environment(record: Record, targets: Sequence[Mapping[str, Any]]) -> Environment:
    """The part of a run's environment record that planning reads."""
    described = {}
    for target in targets:
        capacity, kind = _capacity(record, target), KINDS[target["kind"]]
        cpus = {choice: list(range(count)) for choice, count in capacity["cores"].items()}
        described[target["name"]] = {
            "kind": target["kind"],
            "size": parse_size(capacity["size"]),
            "dax": capacity["dax"],
            "backing": target.get("backing", kind.backing),
            "cpus": cpus.pop("local"),
            "other_cpus": cpus,
            "mode": target.get("mode"),
        }
    return cast(Environment, {"memory": parse_size(record["memory"]), "targets": described})


def _capacity(record: Record, target: Mapping[str, Any]) -> Capacity:
    if "size" in target:
        return {
            "size": parse_size(target["size"]),
            "dax": KINDS[target["kind"]].dax,
            "cores": record["cores"],
        }
    keys = target.get("devices") or [key_of(target)]
    if target["kind"] == "cxl" and keys[0] not in record["storage"]:
        keys = keys[0].split(",")  # The cards have no region yet.
    for key in (key for key in keys if key not in record["storage"]):
        raise FsrigError(
            f'target "{target["name"]}" is on {key}, which discovery did not find, or found in use. '
            "Take the name that discovery wrote, or discover the host again."
        )
    parts = [record["storage"][key] for key in keys]
    if target["kind"] == "cxl":
        return {**parts[0], "size": len(parts) * min(part["size"] for part in parts)}
    if target["kind"] != "raid":
        return {**parts[0], "size": min(part["size"] for part in parts)}
    size = min(part["size"] for part in parts) * data_disks(target["level"], len(parts))
    size = min(size, sum(part["size"] for part in parts) // 2) if target["level"] == 10 else size
    return {"size": size, "dax": False, "cores": parts[0]["cores"]}


def likeliest(record: Record, dax: bool) -> Entry | None:
    """The target to assume while none is chosen. Persistent memory is left to the studies that need it."""
    fitting = [key for key, capacity in record["storage"].items() if capacity["dax"] or not dax]
    for key in sorted(fitting, key=lambda key: record["storage"][key]["dax"]):
        if "mode" in record["storage"][key]:
            continue  # devdax takes no filesystem.
        if key.startswith("0x"):
            return {"name": "cxl", "kind": "cxl", "serials": key.split(",")}
        if key.startswith("/"):
            return {"name": key.rpartition("/")[2], "kind": "disk", "device": key}
        return {"name": key, "kind": "pmem", "region": key}
    return None if dax else LOOP


def size_of(found: Found) -> str:
    return format_size(found["size"]) if found["size"] else "unknown"
