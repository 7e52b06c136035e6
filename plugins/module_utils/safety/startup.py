"""The devices that the next boot depends on, from the files that name them."""

from __future__ import annotations

import contextlib
import re
import uuid
from pathlib import Path
from typing import Iterator, NamedTuple

from ..errors import FsrigError
from ..linux.devices import Device
from ..linux.mounts import block_number, mounted_at, unescape
from ..process import run
from . import content

ROOT = Path("/")
_TAGS = ("UUID", "LABEL", "PARTUUID", "PARTLABEL")
_OPTIONAL = {"noauto", "nofail", "x-systemd.automount"}
# The boot needs what is here, even if it does not mount it.
_VITAL = ("/", "/usr", "/boot", "/boot/efi", "/efi")
_UNIT_FOLDERS = ("etc/systemd/system", "usr/local/lib/systemd/system", "usr/lib/systemd/system")
_COMMAND_LINES = (
    "proc/cmdline",
    "etc/kernel/cmdline",
    "etc/default/grub",
    "etc/initramfs-tools/conf.d/resume",
)
# Each argument that names a device: what comes before its value to make a source, and what it is for.
_ARGUMENTS = {
    "root": ("", "/"),
    "mount.usr": ("", "/usr"),
    "resume": ("", "resume"),
    "rd.luks.uuid": ("UUID=", "an encrypted volume"),
    "rd.md.uuid": ("UUID=", "an array"),
    "rd.lvm.lv": ("/dev/", "a volume"),
}
_EFI_VARIABLE = "sys/firmware/efi/efivars/Boot{}-8be4df61-93ca-11d2-aa0d-00e098032b8c"


class Need(NamedTuple):
    place: str  # the file and the line
    source: str  # a path, or a tag such as UUID=...
    purpose: str  # a mount point, or words

    def __str__(self) -> str:
        """Without the line's options, which may have a password."""
        return f"{self.place}: {self.source} for {self.purpose}"


def reasons(device: Device) -> list[str]:
    """Why the boot depends on a device, each as a phrase that follows the device's name."""
    needs = [*_fstab(), *_crypttab(), *_units(), *_command_lines(), *_boot_loader()]
    needs = [need for need in needs if need.source.startswith("/") or _tag(need.source)]
    if not needs:
        return []
    parts = {part: _signatures(part) for part in _with_all_above(device)}
    tags = {tag for part, found in parts.items() for tag in _tags_of(part, found)}
    named = [need for need in needs if _is_named(need, list(parts), tags)]
    if named:
        return [f"is needed at boot ({'; '.join(map(str, dict.fromkeys(named)))})"]
    # wipefs gives these two usages to the members of arrays and volume groups, and to LUKS.
    is_closed = any(
        signature.usage in ("raid", "crypto") and not part.holders
        for part, found in parts.items()
        for signature in found
    )
    return [
        f"belongs to an array or volume that is not active, and so may hold what the boot needs and no "
        f"active device has ({need})"
        for need in needs
        if is_closed and _is_missing(need)
    ]


def _with_all_above(device: Device) -> list[Device]:
    """The device, its partitions, and the arrays and volumes that are made of them."""
    above = (each for part in (*device.partitions, *device.holders) for each in _with_all_above(part))
    return list(dict.fromkeys([device, *above]))


def _signatures(device: Device) -> list[content.Signature]:
    """The safety rule itself refuses a device that cannot be read."""
    with contextlib.suppress(OSError, FsrigError):
        return content.signatures(device)
    return []


def _tag(source: str) -> tuple[str, str] | None:
    """One spelling for UUID=x, UUID="X", mdadm's form of it and /dev/disk/by-uuid/x, and likewise a label."""
    found = re.fullmatch(r"(\w+)=(.+)", source) or re.fullmatch(r"/dev/disk/by-(\w+)/(.+)", source)
    if not found or (kind := found[1].upper()) not in _TAGS:
        return None
    value = re.sub(r"\\x([2-7][0-9a-f])", lambda match: chr(int(match[1], 16)), found[2].strip("\"'"))
    return kind, re.sub(r"^luks-|[-:]", "", value.lower()) if kind.endswith("UUID") else value


def _tags_of(device: Device, found: list[content.Signature]) -> set[tuple[str, str]]:
    names = [name for it in found for name in (f"UUID={it.uuid}", f"LABEL={it.label}")]
    for kind, key in (("PARTUUID", "UUID"), ("PARTLABEL", "NAME")) if device.disk != device else ():
        probe = ["blkid", "--probe", "--output=value", f"--match-tag=PART_ENTRY_{key}", device.path]
        names.append(f"{kind}={run(probe, ok=None).stdout.strip()}")
    return set(filter(None, map(_tag, names)))


def _is_named(need: Need, parts: list[Device], tags: set[tuple[str, str]]) -> bool:
    if tag := _tag(need.source):
        return tag in tags and not _has_twin(need, parts)
    if need.source.startswith("/dev/") and block_number(need.source):
        return Device.at(need.source).identity in (part.identity for part in parts)
    return need.source in (part.backing_file for part in parts)


def _has_twin(need: Need, parts: list[Device]) -> bool:
    """Whether another device with the same tag is mounted there, as when this one is an old clone of it."""
    mount = mounted_at(need.purpose) if need.purpose.startswith("/") else None
    if not mount or not block_number(mount["source"]):
        return False
    other = Device.at(mount["source"])
    return not any(map(other.overlaps, parts)) and _tag(need.source) in _tags_of(other, _signatures(other))


def _is_missing(need: Need) -> bool:
    if need.purpose.startswith("/") and mounted_at(need.purpose):
        return False
    if not _tag(need.source):
        return need.source.startswith("/dev/") and not Path(need.source).exists()
    # Many hosts name a swap area that is long gone, and boot all the same.
    if need.purpose in ("swap", "resume"):
        return False
    listing = run(["blkid", "--cache-file=/dev/null", "--no-encoding"], ok=None).stdout
    return _tag(need.source) not in map(_tag, re.findall(r'\w+="[^"]*"', listing))


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that is no comment, after its place."""
    with contextlib.suppress(OSError):
        for number, line in enumerate(path.read_text("utf-8", errors="replace").split("\n"), 1):
            if line.strip()[:1] not in ("", "#", ";"):
                yield f"/{path.relative_to(ROOT)}, line {number}", line.strip()


def _entry(place: str, sources: list[str], purpose: str, options: str) -> list[Need]:
    """Options can name further devices, such as an external log or a LUKS header."""
    words = options.split(",")
    if _OPTIONAL.intersection(words) and purpose not in _VITAL and "x-systemd.required-by" not in options:
        return []
    sources = [*sources, *(word.partition("=")[2] for word in words if "=/dev/" in word)]
    return [Need(place, re.sub(r"^ID=", "/dev/disk/by-id/", source), purpose) for source in sources]


def _fstab() -> Iterator[Need]:
    for place, line in _lines(ROOT / "etc/fstab"):
        source, folder, kind, options, *_ = *map(unescape, line.split()), "", "", ""
        yield from _entry(place, [source], "swap" if kind == "swap" else folder.rstrip("/") or "/", options)


def _crypttab() -> Iterator[Need]:
    for place, line in _lines(ROOT / "etc/crypttab"):
        name, source, key, options, *_ = *map(unescape, line.split()), "", "", ""
        # A key is a file, a device, or FILE:DEVICE.
        on_device = key if key.startswith("/dev/") else key.partition(":")[2]
        yield from _entry(place, [source, on_device], f"the encrypted volume {name}", options)


def _units() -> Iterator[Need]:
    """systemd's mount and swap units that are enabled."""
    folders = [ROOT / folder for folder in _UNIT_FOLDERS]
    patterns = [f"*.{link}/*.{kind}" for link in ("wants", "requires") for kind in ("mount", "swap")]
    enabled = {link.name: link for folder in folders for each in patterns for link in folder.glob(each)}
    for name, link in sorted(enabled.items()):
        unit = next((folder / name for folder in folders if (folder / name).exists()), link)
        drop_ins = [path for folder in reversed(folders) for path in (folder / f"{name}.d").glob("*.conf")]
        settings = {
            key.strip(): (place, value.strip())
            for path in (unit, *sorted(drop_ins, key=lambda path: path.name))
            for place, line in _lines(path)
            for key, _, value in [line.partition("=")]
        }
        place, source = settings.get("What", ("", ""))
        purpose, options = settings.get("Where", ("", "swap"))[1], settings.get("Options", ("", ""))[1]
        # In a unit, noauto has no effect.
        yield from _entry(place, [source], purpose, options.replace("noauto", ""))


def _command_lines() -> Iterator[Need]:
    """That of this boot, and what the next is made from."""
    for place, line in (each for file in _COMMAND_LINES for each in _lines(ROOT / file)):
        for key, value in re.findall(r"""(?<![^\s"'])([\w.]+)=([^\s"']+)""", line):
            if key.lower() in _ARGUMENTS:
                prefix, purpose = _ARGUMENTS[key.lower()]
                yield Need(place, prefix + value, purpose)


def _boot_loader() -> Iterator[Need]:
    """The partition from which UEFI started this boot, mounted or not."""
    with contextlib.suppress(OSError):
        # A variable's file starts with four bytes of attributes.
        current = int.from_bytes((ROOT / _EFI_VARIABLE.format("Current")).read_bytes()[4:], "little")
        option = (ROOT / _EFI_VARIABLE.format(f"{current:04X}")).read_bytes()
        # A device path's node for a GPT partition: its number, start and size, and then its GUID.
        if node := re.search(rb"\x04\x01\x2a\x00.{20}(.{16})\x02\x02", option, re.DOTALL):
            source = f"PARTUUID={uuid.UUID(bytes_le=node[1])}"
            yield Need(f"UEFI's entry Boot{current:04X}", source, "the boot loader")
