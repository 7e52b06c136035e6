"""GRUB as the Debian and RHEL families set it up: its entries, and arguments that last.

Files are edited in place. update-grub is never run, because it would replace a menu that was written by hand.
"""

from __future__ import annotations

import posixpath
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Collection

from ..errors import FsrigError
from ..linux import system

# The parts of a generated menu that list other systems, Xen and memory tests.
_OTHER_SYSTEMS = r"### BEGIN (\S*/[23]\d_\S+) ###(?s:.*?)### END \1 ###"
_END_OF_ARGUMENTS = re.compile(r"[ \t]+(?:--(?!\S)|#|\\$)|;|$")


@dataclass(frozen=True)
class Entry:
    """One way to boot, in GRUB's own words: its paths start at the filesystem that `setup` finds."""

    kernel: str
    arguments: list[str]
    initrds: list[str]
    setup: list[str]

    @property
    def release(self) -> str:
        return (file_name(self.kernel) or posixpath.basename(self.kernel)).partition("-")[2]


class Loader(ABC):
    prefix: str  # of GRUB's commands and folder

    @property
    def folder(self) -> Path:
        return system.path(f"/boot/{self.prefix}")

    @property
    def menu(self) -> str:
        """grub.cfg without its comments."""
        return re.sub(r"(?m)^[ \t]*#.*", "", system.content(self.folder / "grub.cfg"))

    @abstractmethod
    def entries(self) -> list[Entry]:
        """The entries that boot this system."""

    @abstractmethod
    def edits(self, wanted: list[str], former: Collection[str]) -> dict[Path, str]:
        """The text of each file that gives every boot these arguments, in place of fsrig's former ones."""

    def keep(self, wanted: list[str], former: Collection[str], check_mode: bool = False) -> bool:
        """Make the edits, and return whether there were any."""
        edits = {file: it for file, it in self.edits(wanted, former).items() if it != system.content(file)}
        for file, text in () if check_mode else edits.items():
            system.replace(file, text)
        return bool(edits)

    def saved(self) -> dict[str, str]:
        """The variables in GRUB's environment block."""
        return dict(re.findall(r"(?m)^(\w+)=(.*)", system.content(self.folder / "grubenv")))

    def variables(self) -> dict[str, str]:
        """What GRUB puts in place of $kernelopts, $tuned_params and the like."""
        assigned = re.findall(r"""(?m)^[ \t]*(?:set )?(\w+)=(["']?)(.*)\2[ \t]*$""", self.menu)
        return {**{name: value for name, _, value in assigned}, **self.saved()}

    def asks_password(self) -> bool:
        """Whether GRUB has a password, and no entry that boots without it."""
        texts = [self.menu, *map(system.content, _bls_files())]
        has_users = re.search(r"""(?m)^[ \t]*(set )?superusers=["']?\w""", texts[0])
        return bool(has_users) and not re.search(r"--unrestricted(?! --id fsrig)", "".join(texts))


class Debian(Loader):
    """The entries are in grub.cfg. A file in /etc/default/grub.d tells a later update-grub of the edit."""

    prefix = "grub"

    def entries(self) -> list[Entry]:
        menu = re.sub(_OTHER_SYSTEMS, "", "\n".join(map(system.content, self._files())))
        found = []
        for body in re.findall(r"^\s*menuentry .*\{\s*\n((?:.*\n)*?)\s*\}", menu.replace("\\\n", ""), re.M):
            lines = [system.words(line.partition(" #")[0]) for line in body.splitlines()]
            lines = [line for line in lines if len(line) > 1]
            linux = next((line for line in lines if line[0] in ("linux", "linuxefi")), None)
            initrd = next((line for line in lines if line[0] in ("initrd", "initrdefi")), [])
            setup = [
                " ".join(line) for line in lines if line[0] in ("insmod", "set", "cryptomount", "search")
            ]
            if linux and file_name(linux[1]):
                found.append(Entry(linux[1], linux[2:], initrd[1:], setup))
        return found

    def edits(self, wanted: list[str], former: Collection[str]) -> dict[Path, str]:
        def edit(found: re.Match[str]) -> str:
            return _edited(found[0], wanted, former) if found[2] and file_name(found[2]) else found[0]

        lines = re.compile(rf"{_OTHER_SYSTEMS}|^[ \t]*linux(?:efi)?[ \t]+(\S+).*", re.M)
        edits = {file: lines.sub(edit, system.content(file)) for file in self._files()}
        drop_in = (
            "# Written by fsrig; its teardown removes this file.\n"
            f'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX {" ".join(wanted)}"\n'
        )
        return {**edits, system.path("/etc/default/grub.d/zz-fsrig.cfg"): drop_in if wanted else ""}

    def _files(self) -> list[Path]:
        return [self.folder / name for name in ("grub.cfg", "custom.cfg")]


class RedHat(Loader):
    """Boot Loader Specification entries. grubby would drop the user's own memmap=."""

    prefix = "grub2"

    def entries(self) -> list[Entry]:
        found = []
        for file in _bls_files():
            keys: dict[str, list[str]] = {}
            for line in filter(None, map(system.words, system.content(file).splitlines())):
                keys.setdefault(line[0], []).extend(line[1:])
            if keys.get("linux"):
                found.append(Entry(keys["linux"][0], keys.get("options", []), keys.get("initrd", []), []))
        return found

    def edits(self, wanted: list[str], former: Collection[str]) -> dict[Path, str]:
        lines = dict.fromkeys(_bls_files(), r"(?m)^options\b.*")
        # Kernels that are installed later take their arguments from here.
        lines[system.path("/etc/kernel/cmdline")] = r"(?m)^[^#\n].*"
        return {
            file: re.sub(line, lambda found: _edited(found[0], wanted, former), system.content(file), count=1)
            for file, line in lines.items()
        }


def find() -> Loader:
    """The host's boot loader."""
    for loader in (Debian(), RedHat()):
        if loader.menu and system.installed(f"{loader.prefix}-reboot") and loader.entries():
            return loader
    raise FsrigError(
        "this host has neither /boot/grub with an entry for a kernel in /boot, nor /boot/grub2 with "
        "/boot/loader/entries"
    )


def file_name(grub_path: str) -> str:
    """The name of the host's boot file, after links such as /vmlinuz. Empty if it has no such file."""
    files = (system.path(folder) / posixpath.basename(grub_path) for folder in ("/boot", "/"))
    return next((file.resolve().name for file in files if file.is_file()), "")


def _bls_files() -> list[Path]:
    return sorted(system.path("/boot/loader/entries").glob("*.conf"))


def _edited(line: str, wanted: list[str], former: Collection[str]) -> str:
    for word in set(former) - set(wanted):
        line = re.sub(rf"[ \t]{re.escape(word)}(?![^\s;])", "", line)
    added = "".join(f" {word}" for word in wanted if word not in re.split(r"[\s;]", line))
    return _END_OF_ARGUMENTS.sub(lambda end: added + end[0], line, count=1)
