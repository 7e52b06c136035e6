"""The kernel's crash log: from a console log, from pstore, or from the last boot's journal."""

import re
from collections.abc import Callable
from pathlib import Path

from ..records.model import Block

_TROUBLE = re.compile(r"Kernel panic|BUG:|BUG at|Oops|general protection|Out of memory|Machine check|sysrq:")
_NEXT_BOOT = re.compile(r"Linux version \d|SeaBIOS|GNU GRUB|Rebooting in")
_LINES = 40


def excerpt(log: str) -> str:
    """The lines from the first panic, oops or similar message on. Empty if there is none."""
    lines = [re.sub(r"[^\t -~]", "", line) for line in log.splitlines()]
    first = next((index for index, line in enumerate(lines) if _TROUBLE.search(line)), len(lines))
    last = next((index for index in range(first, len(lines)) if _NEXT_BOOT.search(lines[index])), len(lines))
    return "\n".join(lines[first:last][:_LINES]).strip()


def console_size(console_log: Path | None) -> int:
    return console_log.stat().st_size if console_log and console_log.is_file() else 0


def find(shell: Callable[[str], str], block: Block, console_log: Path | None) -> str:
    """Only messages since the block began: an earlier crash must not be blamed on this sample."""
    if console_log and console_size(console_log) > block.console_offset:
        with console_log.open("rb") as stream:
            stream.seek(block.console_offset)
            if log := excerpt(stream.read().decode(errors="replace")):
                return log
    since = f"@{int(block.started or 0)}"
    pstore = f"find /sys/fs/pstore /var/lib/systemd/pstore -type f -name 'dmesg*' -newermt {since}"
    journal = f"journalctl -q -k -b {block.boot_id.replace('-', '')} --since {since} -n 300 --no-pager"
    return excerpt(shell(f"{{ {pstore} -exec cat {{}} +; {journal}; }} 2>/dev/null"))
