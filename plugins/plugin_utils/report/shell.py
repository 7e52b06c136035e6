"""A sample's commands as a script to paste into a root shell."""

import math
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import cast

from ...module_utils.layers import LAYERS
from ...module_utils.records import CommandRecord, Mounted
from ..records.model import Block, Sample
from .rendering import templates

_KEY_ON_STDIN = "--key-file=-"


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
    devices, layers = variables(mounted), mounted.get("layers", [])
    top = [*layers[-1].get("devices", []), *filter(None, [layers[-1].get("log")])] if layers else []
    template = templates().get_template("reproducer.sh.j2")
    text = template.render(
        mounted=mounted,
        folders=[folder for folder in dict.fromkeys(folders) if folder],
        files=sample.files,
        used={step["argv"][0] for step in sample.steps}
        & {"tune", "tune_queue", "tune_fs", "tune_arc", "limit_memory"},
        steps=list(_steps([*borrowed, *in_order(sample)])),
        devices=devices,
        top=list(dict.fromkeys(top or devices)),
        made=list(
            dict.fromkeys(it for layer in layers for it in layer.get("devices", []) if it not in devices)
        ),
        building=list(building(mounted)),
        undoing=list(_undoing(mounted)),
        has_labels=any("down_commands" in it and LAYERS[it["layer"]].place != "over" for it in layers),
        quote=shlex.quote,
        words=partial(quoted, devices=devices),
    )
    return text.removesuffix("\n")


def in_order(sample: Sample) -> list[CommandRecord]:
    """An anonymous run keeps only the times of its commands, so it has none to show."""
    commands = (it for it in sample.commands + sample.steps if "argv" in it)
    return sorted(commands, key=lambda command: command.get("started", 0))


def variables(mounted: Mounted) -> dict[str, str]:
    """The shell variable that stands for each of the stack's bottom devices."""
    paths = filter(None, mounted.get("devices") or [mounted.get("device")])
    return {path: f"DEVICE_{number}" if number > 1 else "DEVICE" for number, path in enumerate(paths, 1)}


def quoted(argv: Sequence[object], devices: Mapping[str, str]) -> str:
    """Devices are replaced by their variables, so that a pasted line cannot format a disk by accident.

    A device may be part of a word, as in logdev=/dev/sdb.
    """
    pattern = rf"(?<![\w/.-])({'|'.join(map(re.escape, devices)) or '(?!)'})(?![\w/.-])"

    def word(text: str) -> str:
        parts = filter(None, re.split(pattern, text))
        return "".join(f'"${devices[it]}"' if it in devices else shlex.quote(it) for it in parts) or "''"

    return " ".join(word(str(it)) for it in argv)


def building(mounted: Mounted) -> Iterator[str]:
    """A line for each command that builds the stack. The run kept no key, so a new one is made."""
    has_key = False
    for argv in mounted.get("commands", []):
        line = quoted(argv, variables(mounted))
        if _KEY_ON_STDIN in argv:
            line = f'printf %s "$key" | {line}'
            line, has_key = "key=$(head -c 96 /dev/urandom | base64 -w0)\n" * (not has_key) + line, True
        yield line


def _undoing(mounted: Mounted) -> Iterator[str]:
    """For each command that builds the stack, what must run at the end once it has been started."""
    own = [it for it in mounted.get("layers", []) if "down_commands" in it]
    for argv in mounted.get("commands", []):
        if layer := next((it for it in own if argv in it["commands"]), None):
            down = layer["down_commands"] if argv == layer["commands"][0] else []
        else:
            down = [["umount", argv[-1]]] if argv[0] == "mount" else []
        yield "".join(f"{quoted(it, variables(mounted))}; " for it in down)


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
