"""Who is using a device. No one test sees every kind of use, so all are made."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import time
from pathlib import Path
from typing import Any, Collection, Iterator

from ..errors import FsrigError
from ..files import read_text
from ..process import run
from .devices import Device, loops_on
from .mounts import Mount, block_number, file_id, mounts, unescape
from .processes import user_pids

# udev opens a device for a moment after each change to it.
_PATIENCE = (0.05, 0.1, 0.2, 0.4, 0.8, 1.5)
# A service that systemd starts on demand has a mount namespace of its own, and ends after 30 idle seconds.
NAMESPACE_SECONDS = 60
CONFIGFS = Path("/sys/kernel/config")
# Where the kernel's storage targets name the devices that they export. They open those without a claim.
_EXPORTS = {"nvmet": "nvmet/subsystems/*/namespaces/*/device_path", "LIO": "target/core/*/*/udev_path"}
_MAPPING = re.compile(r"^(\S+) \S+ \S+ (\S+ \d+ +/.*)", re.MULTILINE)
_SCAN_SECONDS = 2
_scans: list[dict[str, Any]] = []  # one entry for each `shared_scans` that has been entered


def users(device: Device, own_mounts: Collection[str] = (), own_array: Device | None = None) -> list[str]:
    """Each use as a phrase that follows the device's name, leaving out fsrig's own mounts and array."""
    lasting = lasting_uses(device, own_mounts, own_array)
    for other in _other_paths(device):
        uses = lasting_uses(other) or claimed(other)
        lasting += [f"is another path to {other.path}, which {use}" for use in uses]
    if lasting:
        return lasting
    passing: list[str] = []
    for pause in (0, *_PATIENCE):
        time.sleep(pause)
        passing = [*_looped(device), *_opened(device)]
        if not passing and not own_mounts and own_array is None:
            passing = claimed(device)
        if not passing:
            break
    return passing


def await_namespaces(device: Device, own_mounts: Collection[str] = ()) -> None:
    """Give copies of fsrig's mounts time to go: a new mount namespace gets one of every mount there is."""
    deadline = time.monotonic() + NAMESPACE_SECONDS
    while time.monotonic() < deadline:
        # fsrig looks into its filesystem through a loop device.
        numbers = {each.number for each in (device, *loops_on(device.path))}
        holders = {process.name for process, _ in _other_mounts(numbers, own_mounts)}
        if not holders or "self" in holders:
            return
        time.sleep(0.5)


def left_over(device: Device) -> list[str]:
    """What still uses a device after its unmount, such as a copy of the mount in another namespace."""
    if not claimed(device):
        return []
    await_namespaces(device)
    return users(device)


def unmount(subject: str, folder: str) -> None:
    """Unmount one of fsrig's own mounts, never lazily. A monitoring agent can keep it busy for a moment."""
    for pause in (0, *_PATIENCE):
        time.sleep(pause)
        if (done := run(["umount", folder], ok=None)).returncode == 0:
            return
    cause = ", ".join(processes_in(folder))
    cause = f"it is in use by {cause}" if cause else done.stderr.strip().rstrip(".")
    raise FsrigError(
        f"{subject} cannot be unmounted from {folder}: {cause}. Nothing was erased. "
        "Release it, and run again."
    )


def processes_in(folder: str) -> list[str]:
    """The processes that keep a mount busy, also through a copy of it."""
    folders = (f"{folder}/", *(f"{mount['path']}/" for mount in _with_copies([folder], _every_mount())))
    return [
        _process_name(process)
        for process in _processes()
        if any(f"{name}/".startswith(folders) for name in _file_names(process))
    ]


def lasting_uses(
    device: Device, own_mounts: Collection[str] = (), own_array: Device | None = None
) -> list[str]:
    parts = [device, *device.partitions]
    return [*_mounted(parts, own_mounts), *_swapping(parts), *held(parts, [own_array]), *_exported(parts)]


def _other_paths(device: Device) -> list[Device]:
    """The device under a loop device, or a disk's second path. The kernel takes them for other devices."""
    file = device.disk.backing_file
    if file and block_number(file):
        under = Device.at(file)
        return [under, *_other_paths(under)]
    identity = device.identity
    if not identity.startswith(("wwid:", "device/wwid:")):
        return []
    return [other for other in Device.all() if other != device and other.identity == identity]


def _say(parts: list[Device], part: Device, state: str) -> str:
    return f"is {state}" if part == parts[0] else f"has a partition, {part.path}, that is {state}"


def _every_mount() -> list[tuple[Path, Mount]]:
    """The mounts of every namespace, this one first, each with a process that sees it."""
    seen, found = set(), []
    for process in (Path("/proc/self"), *_processes()):
        with contextlib.suppress(OSError):
            namespace = os.readlink(process / "ns/mnt")
            if namespace not in seen:
                found += [(process, mount) for mount in mounts(process.name)]
                seen.add(namespace)
    return found


def _with_copies(folders: Collection[str], every: list[tuple[Path, Mount]]) -> list[Mount]:
    """The mounts on these folders, and the copies that propagation has made of them, as in a container.

    A copy is on the same folder of the same filesystem, under any path, and its parent mount receives
    unmounts. So it goes with the original, which `left_over` verifies.
    """
    by_id = {mount["id"]: mount for _, mount in every}

    def place(mount: Mount) -> tuple[str, str, Path] | None:
        parent = by_id.get(mount["parent"])
        if not parent or not parent["propagation"]:
            return None
        folder = Path(parent["root"], os.path.relpath(mount["path"], parent["path"]))
        return mount["device_number"], parent["device_number"], folder

    originals = [mount for mount in by_id.values() if mount["path"] in folders]
    places = set(filter(None, map(place, originals)))
    numbers = {number for number, _, _ in places}
    return originals + [it for it in by_id.values() if it["device_number"] in numbers and place(it) in places]


def _other_mounts(numbers: Collection[str], own_mounts: Collection[str]) -> list[tuple[Path, Mount]]:
    """The mounts of these devices in any namespace, except fsrig's own and their copies."""
    every = _every_mount()
    own = _with_copies(own_mounts, every)
    return [(process, it) for process, it in every if it["device_number"] in numbers and it not in own]


def _mounted(parts: list[Device], own_mounts: Collection[str]) -> list[str]:
    numbers = {part.number: part for part in parts}
    found: dict[str, str] = {}
    for process, mount in _other_mounts(numbers, own_mounts):
        part = numbers[mount["device_number"]]
        state = f"mounted on {mount['path']}"
        if process.name != "self":
            state += f" in the mount namespace of {_process_name(process)}"
        found.setdefault(part.number, _say(parts, part, state))
    return list(found.values())


def _swapping(parts: list[Device]) -> list[str]:
    lines = read_text("/proc/swaps").split("\n")[1:]
    numbers = {block_number(unescape(line.split()[0])) for line in lines}
    return [_say(parts, part, "in use as swap") for part in parts if part.number in numbers]


def held(parts: list[Device], own: Collection[Device | None]) -> list[str]:
    return [
        _say(parts, part, f"held by {_holder_name(holder)}")
        for part in parts
        for holder in part.holders
        if holder not in own
    ]


def _holder_name(holder: Device) -> str:
    if (holder.sysfs / "md").exists():
        return f"the md array {holder.path}"
    if (holder.sysfs / "dm").exists():
        owner = holder.read("dm/uuid").split("-")[0]
        kind = {"LVM": "LVM volume", "CRYPT": "encrypted volume"}.get(owner, "device-mapper device")
        return f"the {kind} /dev/mapper/{holder.read('dm/name')}"
    return holder.path


def _same_bytes(device: Device) -> list[Device]:
    """The device, and those through which its bytes can be reached too."""
    return list(dict.fromkeys([device, device.disk, *device.partitions]))


def _looped(device: Device) -> list[str]:
    stacked = [loop for part in _same_bytes(device) for loop in loops_on(part.path)]
    found = [f"is held by the loop device {loop.path}" for loop in stacked]
    if device.disk.backing_file:
        twins = [loop for loop in loops_on(device.disk.backing_file) if loop != device.disk]
        found += [f"shares its file with the loop device {loop.path}" for loop in twins]
    return found


def _file_ids(devices: list[Device]) -> set[str]:
    """Of the devices, and of the files behind those that are loop devices."""
    files = (file_id(device.backing_file) for device in devices if device.backing_file)
    return {*(device.number for device in devices), *filter(None, files)}


def _exported(parts: list[Device]) -> list[str]:
    exports = {
        file_id(read_text(path)): f"exported by {server} ({path.parent})"
        for server, pattern in _EXPORTS.items()
        for path in CONFIGFS.glob(pattern)
        if read_text(path.with_name("enable")) != "0"
    }
    return [
        _say(parts, part, exports[name]) if part in parts else f"is on {part.path}, which is {exports[name]}"
        for part in _same_bytes(parts[0])
        for name in _file_ids([part]) & exports.keys()
    ]


@contextlib.contextmanager
def shared_scans() -> Iterator[None]:
    """Let the checks of one step share a recent scan of all open files, which is most of their cost."""
    _scans.append(_scans[-1] if _scans else {})
    try:
        yield
    finally:
        _scans.pop()


def _opened(device: Device) -> list[str]:
    """By number, since a container has names of its own for devices."""
    wanted, scan = _file_ids(_same_bytes(device)), _scans[-1] if _scans else {}
    is_recent = scan and time.monotonic() - scan["ended"] < _SCAN_SECONDS
    # A use may have ended since, so only a scan that found none is trusted.
    if not is_recent or wanted & scan["openers"].keys():
        scan.update(openers=_openers(), ended=time.monotonic())
    processes = {process for each in wanted for process in scan["openers"].get(each, ())}
    return [f"is held open by {_process_name(it)}" for it in sorted(processes, key=lambda it: int(it.name))]


def _openers() -> dict[str | None, list[Path]]:
    """The processes that have each file open or mapped, by its `file_id`."""
    found: dict[str | None, list[Path]] = {}
    known: dict[str, str | None] = {}  # most processes map the same libraries
    for process in _processes():
        ids = {file_id(link) for _, link in _descriptors(process)}
        for file, addresses in _mappings(process).items():
            known[file] = known.get(file) or file_id(f"{process}/map_files/{_unpadded(addresses)}")
            ids.add(known[file])
        for each in ids:
            found.setdefault(each, []).append(process)
    return found


def claimed(device: Device) -> list[str]:
    """Sees what no list shows: a lazy unmount, a namespace with no process, a multi-device filesystem."""
    try:
        os.close(os.open(device.path, os.O_RDONLY | os.O_EXCL))
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        return ["is claimed by the kernel, as by a mount that is hidden or was unmounted lazily"]
    return []


def _processes() -> list[Path]:
    return [Path(f"/proc/{pid}") for pid in user_pids() if pid != os.getpid()]


def _process_name(process: Path) -> str:
    return f"process {process.name} ({read_text(process / 'comm', 'ended')})"


def _descriptors(process: Path) -> Iterator[tuple[str, str]]:
    """A process's working folder and open files: its name for each, and a link to it in /proc."""
    with contextlib.suppress(OSError):
        for link in (f"{process}/cwd", *(f"{process}/fd/{it.name}" for it in os.scandir(process / "fd"))):
            with contextlib.suppress(OSError):
                if (name := os.readlink(link)).startswith("/"):
                    yield name, link


def _mappings(process: Path) -> dict[str, str]:
    """For each mapped file, as its filesystem, inode and name, the addresses of one mapping."""
    return {file: addresses for addresses, file in _MAPPING.findall(read_text(process / "maps"))}


def _unpadded(addresses: str) -> str:
    return "-".join(f"{int(it, 16):x}" for it in addresses.split("-"))


def _file_names(process: Path) -> list[str]:
    return [*(name for name, _ in _descriptors(process)), *(it[it.index("/") :] for it in _mappings(process))]
