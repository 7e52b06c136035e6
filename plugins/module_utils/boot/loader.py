"""GRUB as the Debian and RHEL families set it up: its entries, and arguments that last."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Collection

from ..errors import FsrigError
from ..linux import system
from ..process import change


@dataclass(frozen=True)
class Entry:
    """One way to boot, in GRUB's own words: its paths start at the filesystem that `setup` finds."""

    kernel: str
    arguments: list[str]
    initrds: list[str]
    setup: list[str]


class Loader(ABC):
    prefix: str  # of GRUB's commands and folder

    @property
    def folder(self) -> Path:
        return system.path(f"/boot/{self.prefix}")

    @abstractmethod
    def entries(self) -> list[Entry]:
        """The distribution's Linux entries."""

    @abstractmethod
    def has(self, wanted: list[str], former: Collection[str]) -> bool:
        """Whether `keep` would have nothing to do."""

    @abstractmethod
    def keep(self, wanted: list[str], former: Collection[str]) -> None:
        """Give every later boot these arguments, in place of those that fsrig gave before."""

    @abstractmethod
    def regenerate(self) -> None:
        """Make grub.cfg anew, where that is how the family changes it."""

    def _entries_have(self, wanted: list[str], former: Collection[str]) -> bool:
        ours = {*wanted, *former}
        entries = self.entries()
        return bool(entries) and all(ours.intersection(entry.arguments) == set(wanted) for entry in entries)


class Debian(Loader):
    """A file of fsrig's own in /etc/default/grub.d, so that no line of the user's is edited."""

    prefix = "grub"

    @property
    def drop_in(self) -> Path:
        return system.path("/etc/default/grub.d/zz-fsrig.cfg")

    def entries(self) -> list[Entry]:
        menu = system.content(self.folder / "grub.cfg")
        generated = re.search(r"### BEGIN \S*/10_linux ###(.*)### END \S*/10_linux\w* ###", menu, re.DOTALL)
        bodies = re.findall(
            r"^\s*menuentry .*\{\n((?:.*\n)*?)\s*\}$", generated[1] if generated else menu, re.M
        )
        found = []
        for body in bodies:
            lines = [system.words(line) for line in body.splitlines() if line.strip()]
            linux = next((line for line in lines if line[0] in ("linux", "linuxefi")), None)
            initrd = next((line for line in lines if line[0] in ("initrd", "initrdefi")), [])
            setup = [
                " ".join(line) for line in lines if line[0] in ("insmod", "set", "cryptomount", "search")
            ]
            if linux:
                found.append(Entry(linux[1], linux[2:], initrd[1:], setup))
        return found

    def has(self, wanted: list[str], former: Collection[str]) -> bool:
        return system.content(self.drop_in) == self._text(wanted) and self._entries_have(wanted, former)

    def keep(self, wanted: list[str], former: Collection[str]) -> None:
        before = system.content(self.drop_in)
        system.replace(self.drop_in, self._text(wanted))
        try:
            self.regenerate()
            if not self._entries_have(wanted, ()):
                raise FsrigError(
                    f"update-grub did not put {' '.join(wanted)} in {self.folder}/grub.cfg. "
                    f"Look for a file after {self.drop_in} that sets GRUB_CMDLINE_LINUX anew."
                )
        except FsrigError:
            system.replace(self.drop_in, before)
            raise

    def regenerate(self) -> None:
        change(["update-grub"])

    @staticmethod
    def _text(wanted: list[str]) -> str:
        line = f'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX {" ".join(wanted)}"\n'
        return f"# Written by fsrig; its teardown removes this file.\n{line}" if wanted else ""


class RedHat(Loader):
    """Boot Loader Specification entries, edited in place: grubby would drop the user's own memmap=."""

    prefix = "grub2"

    def entries(self) -> list[Entry]:
        found = []
        for file in self._files():
            keys: dict[str, list[str]] = {}
            for line in filter(None, map(system.words, system.content(file).splitlines())):
                keys.setdefault(line[0], []).extend(line[1:])
            if keys.get("linux"):
                found.append(Entry(keys["linux"][0], keys.get("options", []), keys.get("initrd", []), []))
        return found

    def has(self, wanted: list[str], former: Collection[str]) -> bool:
        return all(system.content(file) == text for file, text in self._edits(wanted, former).items())

    def keep(self, wanted: list[str], former: Collection[str]) -> None:
        for file, text in self._edits(wanted, former).items():
            system.replace(file, text)

    def regenerate(self) -> None:
        """GRUB reads the entries at boot."""

    def _files(self) -> list[Path]:
        return sorted(system.path("/boot/loader/entries").glob("*.conf"))

    def _edits(self, wanted: list[str], former: Collection[str]) -> dict[Path, str]:
        def edit(line: re.Match[str]) -> str:
            text = line[0]
            for word in set(former) - set(wanted):
                text = re.sub(rf"[ \t]{re.escape(word)}(?!\S)", "", text)
            return text + "".join(f" {word}" for word in wanted if word not in text.split())

        lines = dict.fromkeys(self._files(), r"^options\b.*")
        # Kernels that are installed later take their arguments from here.
        lines[system.path("/etc/kernel/cmdline")] = r"^[^#\n].*"
        return {
            file: re.sub(line, edit, system.content(file), count=1, flags=re.M)
            for file, line in lines.items()
        }


def find() -> Loader:
    """The host's boot loader."""
    for loader, program in ((Debian(), "update-grub"), (RedHat(), "grub2-reboot")):
        if (loader.folder / "grub.cfg").exists() and system.installed(program) and loader.entries():
            return loader
    raise FsrigError(
        "this host has neither /boot/grub with update-grub, nor /boot/grub2 with /boot/loader/entries"
    )
