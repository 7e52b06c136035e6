"""What the layers under the filesystem share. Each is given block devices, and gives block devices."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, ClassVar, Iterator, Sequence

from ..errors import FsrigError, Invalid
from ..linux.devices import Device
from ..process import run
from ..records import LayerRecord, Target
from .base import Layer


class VolumeLayer(Layer):
    place = "under"
    loses_data: ClassVar[bool] = False  # once it is down, what was written to it cannot be read

    @classmethod
    def complete(cls, given: dict[str, Any]) -> dict[str, Any]:
        """The settings with their defaults. Raises what is wrong on any host."""
        return given

    @classmethod
    def gives(cls, settings: Any, count: int) -> int:
        """How many devices it makes of `count`. Raises if it cannot take that many."""
        return count

    @classmethod
    def study_only(cls, settings: Any) -> str | None:
        """Why provisioning cannot have it, to follow the target's name."""
        return None

    @classmethod
    def above(cls, settings: Any, target: Target) -> Target:
        """The target as the next layer sees it. Each device may be somewhat larger than `size`."""
        return target

    def running(self) -> list[Device]:
        """The devices that it has made and that exist now, also half made or under another name."""
        raise NotImplementedError

    def is_up(self) -> bool:
        return bool(self.running())

    def resume(self) -> None:
        """Let I/O through again, if a command was killed while it had a device suspended."""

    def foreign(self) -> list[str]:
        """The volumes that someone else has made in it."""
        return []

    def forget(self) -> None:
        """Remove what it keeps on the host for as long as its label is on the devices."""

    @property
    def needs_trim(self) -> bool:
        """Whether the blocks of deleted files would make the next sample's writes cheaper."""
        return False

    @contextlib.contextmanager
    def around_sample(self, record_step: Callable[..., None]) -> Iterator[None]:
        """Entered once a sample's files are laid out and synced, and left when the sample is measured."""
        yield


class MappedLayer(VolumeLayer):
    """One that is made of device-mapper devices. It needs only dmsetup to go down, from any state."""

    def names(self) -> list[str]:
        """Of every device that it may make, each before those that it lies on."""
        raise NotImplementedError

    def running(self) -> list[Device]:
        present = {device.read("dm/name"): device for device in Device.all("dm-*")}
        return [present[name] for name in self.names() if name in present]

    def resume(self) -> None:
        for device in reversed(self.running()):
            if device.read("dm/suspended") == "1":
                run(["dmsetup", "resume", device.read("dm/name")])

    def down(self) -> None:
        names = [device.read("dm/name") for device in self.running()]
        if names and (done := run(removal(names), ok=None)).returncode != 0:
            cause = done.stderr.strip().split("\n")[0].rstrip(".")
            raise FsrigError(
                f"{self.subject}: its layer {self.name} stays up: {cause}. Release it, and run again."
            )

    def mapping(self, what: str, name: str) -> list[str]:
        """The words of a device's first line of `table` or `status`, from its type on. Keys are masked."""
        words = run(["dmsetup", what, name], ok=None).stdout.split("\n")[0].split()[2:]
        if not words:
            raise Invalid(f"/dev/mapper/{name} is gone.")
        return words


def removal(names: Sequence[str]) -> list[str]:
    """It tries again while udev has a device open."""
    return ["dmsetup", "remove", "--retry", *names]


def aligned(offset: int, target: Target) -> int:
    """The offset, rounded up to a whole stripe of the device below."""
    stripe = geometry["chunk"] * geometry["data_disks"] if (geometry := target["geometry"]) else 1
    return -(-offset // stripe) * stripe


def short(below: LayerRecord) -> str:
    """The part of the stack's UUID that makes its devices' names unique on the host."""
    return below["uuid"][:8]
