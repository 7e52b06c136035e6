"""Recording tracepoints in a private instance, so that whoever else is tracing is not disturbed."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path
from typing import Iterator, Mapping, Sequence

from ..errors import Skipped
from ..files import read_text
from ..process import run

TRACEFS = Path("/sys/kernel/tracing")


@contextlib.contextmanager
def recording(
    name: str, events: Sequence[str], buffer_kib: int, more: Mapping[str, object] | None = None
) -> Iterator[Path]:
    """The instance's folder, with `more` written to its files. A CPU's full buffer drops later events."""
    instance = TRACEFS / "instances" / name
    with contextlib.ExitStack() as undo:
        if not TRACEFS.exists():
            raise Skipped("This kernel was built without tracing.")
        if not instance.parent.exists():
            run(["mount", "-t", "tracefs", "tracefs", TRACEFS])
            undo.callback(run, ["umount", TRACEFS])
        # A runner that was killed leaves its instance behind.
        with contextlib.suppress(FileNotFoundError):
            instance.rmdir()
        instance.mkdir()
        undo.callback(instance.rmdir)
        for event in events:
            if not (instance / "events" / event).exists():
                raise Skipped(f"This kernel has no tracepoint {event}.")
        settings = {"buffer_size_kb": buffer_kib, "trace_clock": "mono", "options/overwrite": 0}
        enabled = {f"events/{event}/enable": 1 for event in events}
        for file, value in {**settings, **(more or {}), **enabled}.items():
            (instance / file).write_text(str(value))
        yield instance


def count(instance: Path) -> int:
    """Stop, and give the number of events, also those that the buffers no longer hold."""
    (instance / "tracing_on").write_text("0")
    stats = "\n".join(map(read_text, instance.glob("per_cpu/cpu*/stats")))
    return sum(map(int, re.findall(r"^(?:entries|overrun|dropped events): (\d+)", stats, re.MULTILINE)))


def stop(instance: Path) -> tuple[str, set[int]]:
    """The trace, and the CPUs whose buffers filled up."""
    (instance / "tracing_on").write_text("0")
    full_cpus = {
        int(stats.parent.name[len("cpu") :])
        for stats in instance.glob("per_cpu/cpu*/stats")
        if re.search(r"^dropped events: [1-9]", read_text(stats), re.MULTILINE)
    }
    return (instance / "trace").read_text(errors="replace"), full_cpus
