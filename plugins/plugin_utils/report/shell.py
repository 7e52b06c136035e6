"""A sample's commands as a script to paste into a root shell."""

import math
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import cast

from ...module_utils.records import CommandRecord, Mounted
from ..records.model import Block, Sample
from .rendering import templates


def scripts(blocks: Iterable[Block], samples: Iterable[Sample]) -> Iterator[str]:
    """A script for each sample, in order.

    A file in a block's shared folder is made by the first sample that needs it. Later ones borrow those
    commands, or they would time the making of the file and not its use.
    """
    by_id = {block.id: block for block in blocks}
    makers: dict[tuple[str, str], list[CommandRecord]] = {}
    for sample in samples:
        block = by_id.get(sample.block)
        shared = re.escape(f"{block.mounted.get('scratch') if block else None}/shared/") + r"[^/\s]+"
        untimed: dict[str, list[CommandRecord]] = {}
        for command in sample.commands:
            for path in dict.fromkeys(re.findall(shared, " ".join(command.get("argv", [])))):
                untimed.setdefault(path, []).extend([] if command.get("timed") else [command])
        borrowed = [
            c for path, own in untimed.items() if not own for c in makers.get((sample.block, path), [])
        ]
        makers |= {(sample.block, path): own for path, own in untimed.items() if own}
        yield script(block, sample, borrowed)


def script(block: Block | None, sample: Sample, borrowed: Sequence[CommandRecord] = ()) -> str:
    mounted = block.mounted if block else cast(Mounted, {})
    if not (in_order(sample) or mounted.get("commands")):
        return "# No commands are recorded."
    folders = [f"{mounted['scratch']}/{name}" for name in ("sample", "shared") if "scratch" in mounted]
    folders += [command["cwd"] for command in sample.commands if command.get("cwd")]
    folders += map(posixpath.dirname, sample.files)
    template = templates().get_template("reproducer.sh.j2")
    text = template.render(
        mounted=mounted,
        folders=[folder for folder in dict.fromkeys(folders) if folder],
        files=sample.files,
        used={step["argv"][0] for step in sample.steps} & {"tune", "tune_queue", "limit_memory"},
        steps=_steps([*borrowed, *in_order(sample)]),
        quote=shlex.quote,
        words=partial(quoted, device=mounted.get("device") or None),
    )
    return text.removesuffix("\n")


def in_order(sample: Sample) -> list[CommandRecord]:
    """An anonymous run keeps only the times of its commands, so it has none to show."""
    commands = (it for it in sample.commands + sample.steps if "argv" in it)
    return sorted(commands, key=lambda command: command.get("started", 0))


def quoted(argv: Sequence[object], device: str | None) -> str:
    """The device is replaced by a placeholder, so that a pasted line cannot format a disk by accident."""
    return " ".join('"$DEVICE"' if word == device else shlex.quote(str(word)) for word in argv)


def _steps(commands: Sequence[CommandRecord]) -> Iterator[tuple[str, int, CommandRecord, int]]:
    """What to do (run, start or finish), the command's number, the command, and the seconds to let it start.

    A command that was still running when the next began is started in the background, and finished later.
    """
    running: dict[int, CommandRecord] = {}
    starts = [command.get("started", 0) for command in commands]
    for index, command in enumerate(commands):
        for job in [job for job, other in running.items() if _end(other) <= starts[index]]:
            yield "finish", job, running.pop(job), 0
        if index + 1 < len(commands) and starts[index + 1] < _end(command) and "step" not in command:
            running[index] = command
            yield "start", index, command, math.ceil(2 * (starts[index + 1] - starts[index]))
        else:
            yield "run", index, command, 0
    yield from (("finish", job, command, 0) for job, command in running.items())


def _end(command: CommandRecord) -> float:
    ended = command.get("ended", 0)
    return math.inf if ended is None else ended
