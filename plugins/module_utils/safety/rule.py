"""The rule that decides whether fsrig may write to a device. docs/explanation/safety.md explains it.

`params` is a module's parameters: `state_dir`, and `erase` with the user's consent tokens.
"""

from __future__ import annotations

import hashlib
import re
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Dict, Mapping, Optional, Sequence, Tuple

from ..errors import FsrigError
from ..layers.base import Layer, MountLayer
from ..layers.volume import VolumeLayer
from ..linux import devdax, usage
from ..linux.devices import Device
from ..linux.facts import machine_names
from ..linux.mounts import in_the_way
from ..linux.processes import boot_id
from ..process import run
from ..units import format_size
from ..words import listed
from . import content, foreign, inside, pools, startup
from .state import Records

Params = Mapping[str, Any]
# What was found in each stack, by its target and devices, so that several devices take only one look.
Looks = Dict[Tuple[object, ...], Optional[foreign.Files]]

# How long storage that nobody has written to counts as just created.
JUST_CREATED_SECONDS = 6 * 3600


@dataclass(frozen=True)
class Finding:
    """What a device holds, and whether it may be erased."""

    subject: str  # target "nvme" (/dev/nvme0n1)
    holds: str = ""  # what erasing would destroy, in words
    refusal: str = ""  # empty if it may be erased
    token: str = ""  # set if erasing needs consent, whether or not the user has given it
    owner: str = ""  # the target whose stack must be unwound first
    is_own: bool = False  # nothing but fsrig's own filesystem
    certain: bool = True  # false if a full check needs a write, such as replaying a log
    can_stay: bool = False  # fsrig's own filesystem: the refusal does not apply to a step that keeps it

    def require(self) -> Finding:
        if self.refusal:
            raise FsrigError(self.refusal)
        return self

    @property
    def erasure(self) -> str:
        """For check mode."""
        return f"{self.subject} would be erased. It holds {self.holds}."


def problems(name: str, path: str, params: Params) -> list[str]:
    """The refusal, if there is one. Changes nothing."""
    refusal = assess(name, path, params).refusal
    return [refusal] if refusal else []


def wipe(device: Device) -> None:
    """Remove every signature from a device that `stack.release` has passed."""
    # Unforced, wipefs opens the device exclusively, but leaves a table that is nested in a partition.
    if content.is_zoned(device):
        run(["blkzone", "reset", device.path])
    if not device.is_devdax:
        content.clear_xfs_log(device)
    with devdax.as_file(device, write_back=True) as path:
        run(["wipefs", "--all", path])
    if device.disk != device and content.signatures(device):
        run(["wipefs", "--all", "--force", device.path])


def record_created(name: str, paths: str | Sequence[str], params: Params) -> None:
    """Record that fsrig has just created this storage. A write, a reboot or time invalidates the record."""
    devices = [Device.at(path) for path in ([paths] if isinstance(paths, str) else paths)]
    state = " ".join(_untouched(it, content.signatures(it), it.identity) for it in devices)
    Records(params["state_dir"]).update(name, cleared={"state": state, "time": time.time()})


def is_just_created(path: str, params: Params) -> bool:
    """Whether the device's record from `record_created` is still valid."""
    device = Device.at(path)
    return _just_created(device, content.signatures(device), Records(params["state_dir"]))


def forget(name: str, params: Params) -> None:
    """Drop the records of a target's content, once its device is gone."""
    inside.forget_volumes(name, Records(params["state_dir"]))
    Records(params["state_dir"]).update(name, filesystem=None, cleared=None)


def assess(name: str, path: str, params: Params, replay: bool = False, looks: Looks | None = None) -> Finding:
    """Apply the rule. Only `replay` lets it write: to activate fsrig's volumes, and replay its own log."""
    subject = f'target "{name}" ({path})'
    try:
        device = Device.at(path)
    except FsrigError as error:
        return Finding(subject, refusal=f"{subject} {error}. Nothing was changed. Correct storage_targets.")
    try:
        return _assess(subject, device, params, replay, {} if looks is None else looks)
    except (FsrigError, OSError) as error:
        return Finding(
            subject,
            refusal=f"{subject} cannot be probed: {str(error).rstrip('.')}. Nothing was changed. "
            "Fix that, or choose another device.",
        )


@usage.shared_scans()
def assess_all(name: str, paths: Sequence[str], params: Params, replay: bool = False) -> list[Finding]:
    """`assess` for each of a target's devices. Those that need consent share one token, and one refusal."""
    looks: Looks = {}
    found = [assess(name, path, params, replay, looks) for path in paths]
    asking = {path: it for path, it in zip(paths, found) if it.token}
    if len(asking) < 2 or not any(it.refusal for it in asking.values()):
        return found
    alike = {it.holds: [path for path in asking if asking[path].holds == it.holds] for it in asking.values()}
    holds = "; ".join(f"on {listed(where)}, {what}" for what, where in alike.items())
    joint = by_token(f'target "{name}"', holds, [sorted(it.token for it in asking.values())], params)
    return [replace(it, token=joint.token, refusal=joint.refusal) if it.token else it for it in found]


def in_use(subject: str, uses: list[str]) -> Finding:
    """The refusal that no token overrides."""
    return Finding(
        subject,
        refusal=f"{subject} {' and '.join(uses)}. Nothing was changed. "
        "fsrig never erases a device that is in use: release it, or choose another.",
    )


def loss_problems(subject: str, layers: Sequence[Layer]) -> list[str]:
    """Someone else's files on a stack that would lose them if it were taken down. No token overrides that."""
    mounts = [layer for layer in layers if isinstance(layer, MountLayer)]
    fragile = [(layer, "tmpfs") for layer in mounts if layer.in_memory]
    if any(isinstance(layer, VolumeLayer) and layer.loses_data for layer in layers):
        fragile += [(layer, "encrypted filesystem") for layer in mounts[:1]]
    return [
        f"{subject} has fsrig's {what} on {layer.record['path']}, with files that fsrig did not write: "
        f"{files}. Unmounting would lose them. Nothing was changed. Move or remove them, and run again."
        for layer, what in fragile
        if (files := foreign.in_folder(Path(layer.record["path"]))).names
    ]


def cover_problems(name: str, layers: Sequence[Layer]) -> list[str]:
    """Someone else's mounts over or inside those of a stack."""
    own = [mount for layer in layers if isinstance(layer, MountLayer) and (mount := layer.mount())]
    return [
        f'target "{name}" is mounted on {mount["path"]}, but {other["source"]} ({other["type"]}) has '
        f"since been mounted on {other['path']}. Nothing was changed. fsrig unmounts only its own: unmount "
        "that one, and run again."
        for mount in own
        for other in in_the_way(mount["path"], mount["device_number"])
        if other not in own
    ]


def own_filesystem(device: Device, found: list[content.Signature], records: Records) -> str | None:
    """The name of the target for which fsrig made the device's only signature."""
    states = records.all().items()
    return next(
        (name for name, it in states if inside.is_labelled(device, it.get("filesystem", {}), found)), None
    )


def _unlabelled(device: Device, records: Records) -> tuple[str, bool]:
    """The target whose block has left the device with no label, and whether it is certainly still fsrig's."""
    for name, record in records.all().items():
        made = record.get("filesystem", {})
        # A zoned device never gets fsrig's label, and null_blk's devices end with the boot.
        if content.is_zoned(device) and "null_blk" in record and device.identity in made.get("labels", {}):
            return name, record["null_blk"]["boot"] == boot_id()
        if "unlabelled" in made and device.identity in made["labels"]:
            return name, made["unlabelled"] == boot_id() or "loop" in record
    return "", False


def _assess(subject: str, device: Device, params: Params, replay: bool, looks: Looks) -> Finding:
    records = Records(params["state_dir"])
    if device.size == 0:
        raise FsrigError("it has no medium, or a size of zero")
    found = content.signatures(device)
    owner = own_filesystem(device, found, records)
    unlabelled, is_recent = _unlabelled(device, records)
    # The label is of a build that was cut short, or of a stack that ends with its block.
    record = records.get(owner) if owner else {}
    is_unfinished = "unlabelled" in record.get("filesystem", {}) and (is_recent or "volumes" in record)
    if found:
        # A build was cut short between its check and its wipe.
        checked = records.get(unlabelled)["filesystem"].get("checked", []) if unlabelled else []
        is_recent = bool(checked) and not owner and content.edges(device) in checked
        unlabelled *= is_recent
    mount, volumes, pool = None, [], None
    if owner := owner or (unlabelled if is_recent else None):
        record = records.get(owner)
        for layer in inside.under(device, record):
            layer.resume()
        pools.end_look(records.look_folder(owner))
        layers = inside.standing(record)
        if covers := cover_problems(owner, layers):
            return Finding(subject, refusal=covers[0])
        mount, volumes = inside.own_mount(device, record), inside.running(device, record)
        pool = inside.open_pool(device, record)
        if mount and volumes and (losses := loss_problems(f'target "{owner}"', layers)):
            return Finding(subject, refusal=losses[0])
    unwind = owner if owner and (mount or volumes or pool or is_recent) else ""

    # A device that fsrig's own layer has claimed is checked again once that layer is down.
    uses = inside.users(device, volumes, mount, pool) if owner else usage.users(device)
    if needed := startup.reasons(device):
        refusal = (
            f"{subject} {' and '.join([*uses, *needed])}. Nothing was changed. fsrig never erases what the "
            "boot depends on: choose another device. If the host can do without this one, first take it out "
            "of the boot's configuration."
        )
        return Finding(subject, refusal=refusal, can_stay=bool(mount))
    if uses:
        return replace(in_use(subject, uses), can_stay=bool(mount))
    if device.read("ro") == "1":
        return Finding(
            subject, refusal=f"{subject} is read-only. Nothing was changed. Choose another device."
        )
    if is_recent and not mount:
        return Finding(subject, "what fsrig's last block wrote", owner=unwind, is_own=True)
    if not unwind and _just_created(device, found, records):
        return Finding(subject, "nothing but what fsrig has just created", is_own=True)

    # The label is a filesystem of 1 MiB. If that is unchanged it has no files, and need not be mounted.
    empty = records.get(owner).get("filesystem", {}).get("empty") if owner and not mount else None
    if empty and content.edges(device) in empty:
        return Finding(subject, "fsrig's own filesystem, with no other files", owner=unwind, is_own=True)

    files = None
    if owner and device.is_devdax:
        holds = "fsrig's label, and data that someone has stored since"
    elif owner:
        holds = "fsrig's own filesystem"
        try:
            if (key := (owner, *inside.parts(device, record)[0])) not in looks:
                looks[key] = inside.foreign_files(device, owner, records, mount, replay)
            files = looks[key]
        except (FsrigError, OSError) as error:
            if mount:
                raise FsrigError(f"{error}; unmount {mount}") from None
            if is_unfinished:
                return Finding(subject, "what fsrig's last build left", owner=owner, is_own=True)
            holds += ", which cannot be read any more to see whether someone has saved files on it"
        else:
            if files is None:
                step = "volumes are activated" if "volumes" in record else "log is replayed"
                holds += f", whose {step} first to look for other files"
                return Finding(subject, holds, certain=False, can_stay=True)
            if not files.names:
                return Finding(subject, f"{holds}, with no other files", owner=unwind, is_own=True)
            holds += f", but with files that fsrig did not write: {files}"
        found = content.signatures(device)
    elif found:
        holds = content.describe(device, found)
        for part in device.partitions:
            nested = content.signatures(part)
            holds += f", with {content.describe(part, nested)} on {part.path}" if nested else ""
    else:
        offset = content.first_data(device)
        if offset is not None:
            where = f"{format_size(offset)} into the device" if offset else "in its first MiB"
            holds = f"data with no known signature, starting {where}"
        elif device.size > content.ZERO_LIMIT:
            holds = f"no known signature, but at {format_size(device.size)} is too large to be proved blank"
        else:
            return Finding(subject, "only zeros")
        if unlabelled:
            holds += (
                " (the host restarted during a block that leaves no label, so fsrig cannot tell whose it is)"
            )

    # A mounted filesystem keeps rewriting its first MiB, so its token must not depend on those bytes.
    # So does XFS with an external log at each look, since older kernels take no read-only log.
    # So may md and a thin pool.
    is_rewritten = mount or pool or "volumes" in record or (files and "log" in record["filesystem"])
    state = _state(device, found, device.identity, not is_rewritten)
    finding = by_token(subject, holds, state, params, files.digest if files else None, unwind)
    return replace(finding, can_stay=files is not None)


def by_token(
    subject: str, holds: str, state: list[object], params: Params, files: str | None = None, owner: str = ""
) -> Finding:
    """Refused, unless the user has given the token for this state and this digest of the files."""
    token = "erase-" + _digest(state, files)[:12]
    given = re.findall(r"[^\s,]+", ",".join(_as_list(params.get("erase"))).lower())
    if token in given:
        return Finding(subject, holds, token=token, owner=owner)
    stale = " No token in storage_erase is for this content." if given else ""
    said = f"{subject} holds{':' * holds.startswith('on ')} {holds}.{stale}"
    refusal = f"{said} Nothing was changed. To erase it, add: -e storage_erase={token}"
    return Finding(subject, holds, refusal, token, owner)


def _as_list(value: object) -> list[str]:
    return [str(item) for item in value] if isinstance(value, (list, tuple)) else [str(value or "")]


def _state(
    device: Device, found: list[content.Signature], identity: str, with_edges: bool = True
) -> list[object]:
    parts = [(content.signatures(part), content.edges(part)) for part in device.partitions]
    return [machine_names(), identity, device.size, found, with_edges and content.edges(device), parts]


def _untouched(device: Device, found: list[content.Signature], identity: str) -> str:
    return _digest(_state(device, found, identity), boot_id(), device.sectors_written)


def _just_created(device: Device, found: list[content.Signature], records: Records) -> bool:
    notes = [record["cleared"] for record in records.all().values() if "cleared" in record]
    recent = " ".join(it["state"] for it in notes if 0 <= time.time() - it["time"] < JUST_CREATED_SECONDS)
    return bool(recent) and any(_untouched(device, found, each) in recent for each in device.identities)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
