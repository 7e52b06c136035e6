"""RAID targets: md arrays, known by the UUID on their members, since their names move."""

from __future__ import annotations

import uuid
from typing import ClassVar

from .. import stack
from ..errors import FsrigError, refuse
from ..linux import md, support, usage
from ..linux.devices import Device
from ..linux.facts import is_guest
from ..linux.md import DEFAULT_CHUNK, FEWEST_MEMBERS
from ..linux.mounts import block_number
from ..linux.processes import boot_id
from ..process import change, note
from ..records import Target
from ..safety import content, inside, rule
from ..safety.rule import Finding
from ..safety.state import MadeArray
from .base import PRECONDITION, Kind, TargetSpec, await_sync, full_paths
from .disk import with_device


class RaidSpec(TargetSpec, total=False):
    level: int
    devices: list[str]
    chunk: int


class Raid(Kind[RaidSpec]):
    keys: ClassVar = {**PRECONDITION, "level": md.level, "devices": full_paths, "chunk": md.chunk_size}
    drivers = md.DRIVERS
    programs = ("mdadm",)
    required = ("level", "devices")
    record_key = "array"
    is_up_at_boot = True  # udev assembles it

    @staticmethod
    def spec_fault(spec: RaidSpec) -> str | None:
        if len(spec["devices"]) < FEWEST_MEMBERS[spec["level"]]:
            return f"has too few devices: RAID {spec['level']} takes {FEWEST_MEMBERS[spec['level']]}."
        if spec["level"] == 1 and "chunk" in spec:
            return 'is RAID 1, which has no chunks. Remove "chunk".'
        return None

    def paths(self) -> list[str]:
        return self.spec["devices"]

    def findings(self) -> list[Finding]:
        made = self._made
        members = own_members(made)
        if not made or not members:
            return super().findings()
        gone = [path for path in self.spec["devices"] if block_number(path) is None]
        if gone:
            return [rule.assess(self.name, path, self.params) for path in gone]
        if not _is_as_asked(made, self.spec):
            refusal = (
                f"{self.subject} differs in level, chunk or devices from the array that fsrig built for it. "
                "Nothing was changed. Run the teardown playbook to take that array apart, and run again."
            )
            return [Finding(self.subject, refusal=refusal)]
        return self._standing() + [
            rule.assess(self.name, path, self.params)
            for path in self.spec["devices"]
            if made["unfinished"] and Device.at(path) not in members
        ]

    def lacking(self) -> str | None:
        return None if support.has_raid(self.spec["level"]) else f"md RAID {self.spec['level']}"

    def describe(self) -> Target:
        target, array = super().describe(), _running(self._made)
        level, members = self.spec["level"], [Device.at(path) for path in self.paths()]
        if array:
            target = with_device(target, array)
        else:
            smallest, striped = min(member.size for member in members), md.data_disks(level, len(members))
            target["size"] = md.capacity(level, len(members), smallest)
            target["emulated"] = any(member.emulated for member in members) or is_guest()
            if level != 1:
                target["geometry"] = {"chunk": self.spec.get("chunk", DEFAULT_CHUNK), "data_disks": striped}
        models = ", ".join(dict.fromkeys(filter(None, (member.model for member in members))))
        target["model"] = f"md RAID {level} of {len(members)}" + (f" ({models})" if models else "")
        target["serial"] = ", ".join(filter(None, (member.serial for member in members)))
        # The array's own UUID is new each time that it is made.
        target["identity"] = " and ".join(sorted(member.identity for member in members))
        return target

    def pending(self) -> str | None:
        made = self._made
        if not made or not own_members(made):
            return f"build a RAID {self.spec['level']} array of {', '.join(self.spec['devices'])}"
        if not _running(made):
            return "assemble its array"
        return "finish building its array" if made["unfinished"] else None

    def bring_up(self) -> Device:
        made = self._made
        members = own_members(made)
        if made and made["unfinished"] and 0 < len(members) < len(made["members"]):
            array = self._create(members)
        else:
            array = self._assemble() if members else self._create([])
        await_sync(f"{self.subject} ({array.path})", array)
        made = self.records.get(self.name)["array"]
        if made["unfinished"]:
            # The first sync changes what the array reads as, so only now can its state be noted.
            if _is_new(made, array):
                rule.record_created(self.name, array.path, self.params)
            self.records.update(self.name, array={**made, "unfinished": None})
        return array

    def removal(self) -> str:
        return "take its array apart"

    def rehearse(self, removing: bool) -> None:
        paths = [member.path for member in own_members(self._made)]
        if removing:
            if array := _running(self._made):
                note(["mdadm", "--stop", array.path])
            for path in paths:
                note(["mdadm", "--zero-superblock", path])
        elif not self._made or not paths:
            note(_create_command(self.spec, "UUID", self.spec["devices"]))
        elif not _running(self._made):
            note(md.assemble_command(self._made["uuid"], paths))

    def at_stake(self, check_mode: bool) -> list[Finding]:
        found = self._standing()
        if check_mode or all(finding.certain for finding in found):
            return found
        made = self.records.get(self.name)["array"]
        members = own_members(made)
        if made["unfinished"] and len(members) < len(made["members"]):
            return []
        try:
            array = self._assemble()
        except FsrigError:
            return [rule.assess(self.name, member.path, self.params) for member in members]
        return [rule.assess(self.name, array.path, self.params, replay=True)]

    def remove(self) -> None:
        refuse(finding.refusal for finding in self.at_stake(check_mode=False) if finding.refusal)
        made = self.records.get(self.name)["array"]
        members = own_members(made)
        array = md.holder(members)
        if array:
            if array.size and not _is_new(made, array):
                stack.release(self.name, array.path, self.params)
            md.stop(array)
        # If the removal is interrupted, the next run then knows that the members hold nothing to keep.
        made["unfinished"] = "removing"
        inside.forget_volumes(self.name, self.records)
        self.records.update(self.name, array=made, filesystem=None, cleared=None)
        for member in members:
            change(["mdadm", "--zero-superblock", member.path])
        self.records.update(self.name, array=None)

    @property
    def _made(self) -> MadeArray | None:
        return self.records.get(self.name).get("array")

    def _standing(self) -> list[Finding]:
        """What the recorded array holds, as far as can be seen without assembling it."""
        made = self.records.get(self.name)["array"]
        members = own_members(made)
        array = md.holder(members)
        for member in members:
            uses = usage.users(member, own_array=array)
            if uses:
                return [rule.in_use(f"{self.subject} ({member.path})", uses)]
        if array and array.size:
            if not _is_new(made, array):
                return [rule.assess(self.name, array.path, self.params)]
            subject, uses = f"{self.subject} ({array.path})", usage.users(array)
            return [rule.in_use(subject, uses) if uses else Finding(subject, "an array that is still new")]
        holds = "fsrig's own array, which is assembled first to look for other files"
        return [Finding(self.subject, holds, certain=False)] if members else []

    def _assemble(self) -> Device:
        made = self.records.get(self.name)["array"]
        members = own_members(made)
        array = md.holder(members)
        if array and array.size:
            return array
        if array:
            md.stop(array)
        paths = [member.path for member in members]
        done = change(md.assemble_command(made["uuid"], paths), ok=None)
        array = md.holder(members)
        if array and array.size:
            return array
        if array:
            md.stop(array)
        raise FsrigError(
            f"{self.subject} cannot be assembled from {', '.join(paths)}: {done.stderr.strip().rstrip('.')}. "
            "Bring back its other devices, or run the teardown playbook."
        )

    def _create(self, stamped: list[Device]) -> Device:
        """`stamped` are the members on which an interrupted mdadm has already written fsrig's UUID."""
        members = [Device.at(path) for path in self.spec["devices"]]
        others = [path for path, member in zip(self.spec["devices"], members) if member not in stamped]
        stack.release_all(self.name, others, self.params)
        leftover = md.holder(stamped)
        if leftover:
            md.stop(leftover)
        made: MadeArray = {
            "uuid": str(uuid.uuid4()),
            "level": self.spec["level"],
            "chunk": self.spec.get("chunk", DEFAULT_CHUNK),
            "members": [member.identity for member in members],
            "unfinished": boot_id(),
        }
        inside.forget_volumes(self.name, self.records)
        self.records.update(self.name, array=made, filesystem=None, cleared=None)
        for member in members:
            note(["wipefs", "--all", member.path])
            rule.wipe(member)
        try:
            change(_create_command(self.spec, made["uuid"], [member.path for member in members]))
        except FsrigError as error:
            raise FsrigError(f"{self.subject} cannot be built: {error}") from None
        return self._assemble()


def own_members(made: MadeArray | None) -> list[Device]:
    if not made:
        return []
    return [
        device
        for device in Device.all()
        if device.size
        and device.identities.intersection(made["members"])
        and {signature.uuid for signature in content.signatures(device)} == {made["uuid"]}
    ]


def _running(made: MadeArray | None) -> Device | None:
    """The array, if it is active."""
    array = md.holder(own_members(made))
    return array if array and array.size else None


def _is_as_asked(made: MadeArray, spec: RaidSpec) -> bool:
    known = [Device.at(path).identities.intersection(made["members"]) for path in spec["devices"]]
    members = sorted(min(identities, default="") for identities in known)
    asked = (spec["level"], spec.get("chunk", DEFAULT_CHUNK), members)
    return asked == (made["level"], made["chunk"], sorted(made["members"]))


def _is_new(made: MadeArray, array: Device) -> bool:
    """Built in this boot, not yet handed over, and never written to."""
    return bool(made["unfinished"] == boot_id() and array.sectors_written == 0)


def _create_command(spec: RaidSpec, array: str, paths: list[str]) -> list[str]:
    return md.create_command(array, spec["level"], spec.get("chunk", DEFAULT_CHUNK), paths)
