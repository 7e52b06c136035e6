"""A GRUB entry that is booted one time. GRUB forgets the choice before it loads the kernel."""

from __future__ import annotations

import re
from pathlib import Path

from ..errors import FsrigError
from ..linux import system
from ..process import change, run
from . import kexec, loader
from .loader import Entry, Loader

ENTRY_ID = "fsrig-once"
_BEGIN, _END = "# fsrig: begin\n", "# fsrig: end\n"
# For a file that does not end in a newline.
_BEGIN_LINE = "\n# fsrig: begin, with the line break above\n"
_BLOCK = re.compile(f"(?:{_BEGIN}|{_BEGIN_LINE}).*?{_END}", re.DOTALL)
# A generated menu does this itself.
_SELECTION = f"""load_env next_entry
if [ "$next_entry" = {ENTRY_ID} ]; then
    set next_entry=
    if save_env next_entry; then set default={ENTRY_ID}; fi
fi
"""


def check(boot: Loader) -> None:
    """Refuse a host that would not come back by itself from a bad kernel."""
    layers, filesystem = (
        run([f"{boot.prefix}-probe", f"--target={target}", boot.folder]).stdout.split()
        for target in ("abstraction", "fs")
    )
    obstacles = layers + [name for name in filesystem if name in ("btrfs", "zfs")]
    if obstacles:
        raise FsrigError(
            f"{boot.folder} is on {', '.join(obstacles)}, where GRUB cannot clear a one-time boot entry, "
            "so a bad kernel would be booted for ever. Nothing was changed. Boot the kernel yourself."
        )
    if boot.asks_password():
        raise FsrigError(
            "GRUB asks for its password at every boot, so the host would not return to its own kernel. "
            f"Nothing was changed. Add --unrestricted to the default entry in {boot.folder}/grub.cfg."
        )
    if (theirs := boot.saved().get("next_entry")) and theirs != ENTRY_ID:
        raise FsrigError(
            f'Someone has chosen the entry "{theirs}" for the next boot. Nothing was changed. Reboot the '
            f"host, or cancel that with: {boot.prefix}-editenv - unset next_entry"
        )


def reboot_command(boot: Loader) -> list[str]:
    return [f"{boot.prefix}-reboot", ENTRY_ID]


def add(boot: Loader, entry: Entry) -> None:
    """Put the entry last in the menu, where it shifts no entry that is the default by its number."""
    remove(boot)
    is_generated = "custom.cfg" in boot.menu and "next_entry" in boot.menu
    file = boot.folder / ("custom.cfg" if is_generated else "grub.cfg")
    theirs = system.content(file)
    begin = _BEGIN_LINE if theirs and not theirs.endswith("\n") else _BEGIN
    system.replace(file, theirs + begin + ("" if is_generated else _SELECTION) + _menu_entry(entry) + _END)


def select(boot: Loader) -> None:
    change(reboot_command(boot))
    run(["sync"])


def remove(boot: Loader) -> None:
    """Remove the entry and the choice of it."""
    _unselect(boot)
    kexec.cancel()
    for file in (boot.folder / "custom.cfg", boot.folder / "grub.cfg"):
        system.replace(file, _BLOCK.sub("", system.content(file)))


def cancel(state_dir: Path, check_mode: bool) -> bool:
    """Undo the choice that a playbook made before it stopped, and return whether there was one."""
    loaders = (loader.Debian(), loader.RedHat()) if (state_dir / "kernel.json").exists() else ()
    armed = [boot for boot in loaders if boot.saved().get("next_entry") == ENTRY_ID]
    for boot in () if check_mode else armed:
        _unselect(boot)
    return kexec.cancel(check_mode) or bool(armed)


def _unselect(boot: Loader) -> None:
    # GRUB leaves the variable empty once it has used it.
    if boot.saved().get("next_entry") in (ENTRY_ID, ""):
        change([f"{boot.prefix}-editenv", boot.folder / "grubenv", "unset", "next_entry"])


def _menu_entry(entry: Entry) -> str:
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
    # --unrestricted lets it boot without GRUB's password. Editing it still takes the password.
    return f"menuentry 'fsrig, for one boot' --unrestricted --id {ENTRY_ID} {{\n{body}}}\n"
