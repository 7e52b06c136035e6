"""A GRUB entry that is booted one time. GRUB forgets the choice before it loads the kernel."""

from __future__ import annotations

import re

from ..errors import FsrigError
from ..linux import system
from ..process import change, run
from .loader import Entry, Loader

ENTRY_ID = "fsrig-once"
_BEGIN, _END = "# fsrig: begin\n", "# fsrig: end\n"
_BLOCK = re.compile(f"{_BEGIN}.*?{_END}", re.DOTALL)


def check(boot: Loader) -> None:
    """Refuse where GRUB cannot write its environment: there the entry would be booted for ever."""
    layers, filesystem = (
        run([f"{boot.prefix}-probe", f"--target={target}", boot.folder]).stdout.split()
        for target in ("abstraction", "fs")
    )
    obstacles = layers + [name for name in filesystem if name in ("btrfs", "zfs")]
    if obstacles:
        raise FsrigError(
            f"{boot.folder} is on {', '.join(obstacles)}, where GRUB cannot note that an entry has had its "
            "one boot, so a bad kernel would strand the host. Nothing was changed. Boot the kernel yourself."
        )


def reboot_command(boot: Loader) -> list[str]:
    return [f"{boot.prefix}-reboot", ENTRY_ID]


def arm(boot: Loader, entry: Entry) -> None:
    """Make the entry the choice of the next boot."""
    if "custom.cfg" not in system.content(boot.folder / "grub.cfg"):
        boot.regenerate()
    if "custom.cfg" not in system.content(boot.folder / "grub.cfg"):
        raise FsrigError(f"{boot.folder}/grub.cfg does not read custom.cfg. Restore /etc/grub.d/41_custom.")
    custom = boot.folder / "custom.cfg"
    theirs = _BLOCK.sub("", system.content(custom))
    # The block comes last, where it shifts no entry that is the default by its number.
    system.replace(custom, theirs + ("\n" if theirs and not theirs.endswith("\n") else "") + _block(entry))
    change(reboot_command(boot))
    run(["sync"])


def disarm(boot: Loader) -> None:
    """Remove the entry and, if it is still to come, the choice of it."""
    editenv, file = f"{boot.prefix}-editenv", boot.folder / "grubenv"
    if f"next_entry={ENTRY_ID}" in run([editenv, file, "list"]).stdout.splitlines():
        change([editenv, file, "unset", "next_entry"])
    custom = boot.folder / "custom.cfg"
    system.replace(custom, _BLOCK.sub("", system.content(custom)))


def _block(entry: Entry) -> str:
    initrd = f"initrd {' '.join(entry.initrds)}" if entry.initrds else "true"
    lines = [
        *entry.setup,
        f"if linux {entry.kernel} {' '.join(entry.arguments)}; then",
        f"    if {initrd}; then boot; fi",
        "fi",
        # A kernel that GRUB cannot load would otherwise leave it waiting at the menu.
        "reboot",
    ]
    body = "".join(f"    {line}\n" for line in lines)
    return f"{_BEGIN}menuentry 'fsrig, for one boot' --id {ENTRY_ID} {{\n{body}}}\n{_END}"
