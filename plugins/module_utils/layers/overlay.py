"""An overlay whose lower, upper and work folders are all in the folder below. The lower one starts empty."""

from __future__ import annotations

from ..records import LayerRecord, Target
from .base import MountLayer


class Overlay(MountLayer):
    name = "overlay"
    place = "over"
    drivers = ("overlay",)

    @classmethod
    def plan(cls, settings: object, below: LayerRecord, target: Target) -> LayerRecord:
        lower, upper, work, path = (f"{below['folder']}/{it}" for it in ("lower", "upper", "work", "merged"))
        options = f"lowerdir={lower},upperdir={upper},workdir={work}"
        mount = ["mount", "-t", "overlay", "-o", options, "fsrig-overlay", path]
        commands = [["install", "-d", lower, upper, work, path], mount]
        return {"commands": commands, "mount_command": mount, "path": path, "folder": path}

    def live_options(self) -> list[str]:
        """Since Linux 6.6, only the first mount of an upper folder shows that it was given a UUID."""
        return [option for option in super().live_options() if option != "uuid=on"]
