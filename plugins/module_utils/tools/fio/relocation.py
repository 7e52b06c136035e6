"""`relocate`: rewriting the paths and devices that a job names, so that it runs on the target."""

from __future__ import annotations

import posixpath
import re
from typing import Mapping

from ..raw import link_name
from .jobfile import bound, is_device, split_paths, statements
from .options import PATHS


def is_link(name: str) -> bool:
    return bool(re.fullmatch(r"fsrig-device-\d+", name))


def names_device(path: str) -> bool:
    return path.startswith("/") and posixpath.normpath(path).lstrip("/").startswith("dev/")


class Relocation:
    """/a/b becomes a/b. The devices become links to the stack's, in the order in which they are named."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables
        self._links: dict[str, str] = {}

    def option(self, name: str, value: str) -> str:
        """The value as it was typed, if it has no absolute path."""
        whole = bound(value, self._variables)
        paths = [path.strip() for path in split_paths(whole)]
        if name not in PATHS or "\n" in whole or not any(path.startswith("/") for path in paths):
            return value
        return ":".join(self._path(name, path) for path in paths)

    def text(self, text: str) -> str:
        return "\n".join(map(self._line, text.split("\n")))

    def _line(self, line: str) -> str:
        said = bound("".join(statements(line)), self._variables)
        # A job with no filename opens the device that its section is named after.
        if said.startswith("[") and names_device(said[1:-1]):
            return f"[{self._link(said[1:-1])}]"
        name, _, value = (part.strip() for part in said.partition("="))
        return line if (moved := self.option(name, value)) == value else f"{name}={moved}"

    def _path(self, option: str, path: str) -> str:
        if option == "filename" and names_device(path):
            return self._link(path)
        # Any other path in /dev, /proc or /sys stays, and is refused.
        return path if is_device(path) else path.lstrip("/") or "."

    def _link(self, path: str) -> str:
        return self._links.setdefault(posixpath.normpath(path), link_name(len(self._links)))
