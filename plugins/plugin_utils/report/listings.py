"""The commands and the job behind the results, folded so that a shell still reads them the same."""

import posixpath
import re
import shlex
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from ...module_utils.records import CommandRecord
from ..analysis import machine
from ..analysis.findings import Place
from ..records.model import Sample
from ..study.model import Filesystem
from ..verdicts import wording
from .rendering import COLUMNS
from .shell import building, in_order, quoted, variables

INDENT = "    "
MOST_COMMANDS, MOST_WORDS = 12, 60
_WIDTH = COLUMNS - len(INDENT)
_RECIPE = set(Filesystem.model_fields) - {"optional"}
_DEFINITION = {"tool", "options", "env", "setup", "before", "run", "job", "after", "cache", "host"}
_QUOTED = re.compile(r"""(["']).*?\1""", re.DOTALL)


@dataclass(frozen=True)
class Listing:
    title: str
    text: str  # indented and folded


def listings(places: Sequence[Place]) -> Iterator[Listing]:
    """How each filesystem was made, then a sample of each workload, from the first place that has one."""
    made: dict[str, Listing] = {}
    ran: dict[str, list[Listing]] = {}
    for place in places:
        on = f", on {place.label}" * (len(places) > 1)
        for block in place.blocks:
            name, commands = block.filesystem, block.mounted.get("commands")
            if commands and name not in made:
                lines = list(building(block.mounted))
                made[name] = Listing(f"{name}, made again in each round{on}:", shell(lines))
            elif block.mounted and name not in made:
                made[name] = _from_study(name, place.run.study.filesystems[name], _RECIPE)
        for workload in place.cells.workloads:
            usable = [it for it in place.samples if it.workload == workload and it.status == "ok"]
            if usable and workload not in ran:
                ran[workload] = list(_of_sample(place, usable[0], on))
    yield from made.values()
    yield from (listing for each in ran.values() for listing in each)


def _of_sample(place: Place, sample: Sample, on: str) -> Iterator[Listing]:
    study = place.run.study
    devices = next((variables(it.mounted) for it in place.blocks if it.id == sample.block), {})
    point = wording.point_label(study, sample.workload, sample.point)
    around = study.workloads[sample.workload].model_dump(include={"cache", "host"}, exclude_defaults=True)
    title = f"{sample.workload}, one sample on {sample.variant.name}{point and f' at {point}'}{on}"
    commands = in_order(sample)
    timed = [index for index, command in enumerate(commands) if command.get("timed")]
    shown = sorted([*timed, *(n for n in range(len(commands)) if n not in timed)][:MOST_COMMANDS])
    lines, last, folder = [], "", ""
    for command in (commands[index] for index in shown):
        if command.get("cwd") not in (None, "", folder):
            folder = command["cwd"]
            lines.append(f"cd {shlex.quote(folder)}")
        kind = "# timed" if command.get("timed") else "# not timed"
        lines += [kind] * (kind != last) + [_command(command, devices)]
        last = kind
    if left := len(commands) - len(shown):
        lines.append(f"# {wording.count(left, 'more command')} in report.html")
    if lines:
        yield Listing(f"{title}{f' ({machine.as_text(around)})' if around else ''}:", shell(lines))
    elif not sample.files:
        yield _from_study(sample.workload, study.workloads[sample.workload], _DEFINITION)
    for path, text in sample.files.items():
        yield Listing(f"{path}:", verbatim(text))


def _from_study(name: str, part: BaseModel, keys: set[str]) -> Listing:
    """An anonymous run has no commands."""
    given = part.model_dump(mode="json", include=keys, exclude_defaults=True)
    lines = (key + (":\n" if "\n" in str(it) else ": ") + machine.as_text(it) for key, it in given.items())
    return Listing(f"{name}, as defined in the study:", verbatim("\n".join(lines)))


def _command(command: CommandRecord, devices: Mapping[str, str]) -> str:
    settings = [
        f"{name}={'$PWD' if value == command.get('cwd') else quoted([value], devices)}"
        for name, value in (command.get("env") or {}).items()
    ]
    pinned = ["taskset", "-c", ",".join(map(str, command["cpus"]))] if command.get("cpus") else []
    program, *arguments = command["argv"]
    if len(arguments) > MOST_WORDS:
        return f"# {posixpath.basename(program)} with {len(arguments)} arguments: see report.html"
    argv = [*pinned * bool(command.get("timed")), posixpath.basename(program), *arguments]
    line = " ".join([*settings, quoted(argv, devices)])
    if "stdin" in command:
        line = f"printf %s {shlex.quote(command['stdin'])} | {line}"
    elif "stdin_file" in command:
        line += f" <{shlex.quote(command['stdin_file'])}"
    return line


def shell(commands: Sequence[str]) -> str:
    """Without the indent, the shell reads the same words from these lines as from the commands."""
    return _indented([line for command in commands for line in _folded(command)])


def verbatim(text: str) -> str:
    """A file. A line that is too long, unless it is a comment, ends in a backslash and goes on below."""
    lines = []
    for line in text.expandtabs().strip("\n").split("\n"):
        if len(line) > _WIDTH and (mark := line.lstrip()[:1]) in ("#", ";"):
            *full, line = textwrap.wrap(line, _WIDTH, subsequent_indent=f"{mark} ")
            lines += full
        while len(line) > _WIDTH:
            lines.append(line[: _WIDTH - 1] + "\\")
            line = line[_WIDTH - 1 :]
        lines.append(line)
    return _indented(lines)


def _folded(command: str) -> Iterator[str]:
    if command.startswith("#"):
        yield command[:_WIDTH]
        return
    quotes = {
        at: found[0][0] for found in _QUOTED.finditer(command) for at in range(found.start() + 1, found.end())
    }
    start, lead = 0, ""
    for line in command.split("\n"):
        end = start + len(line)
        while len(lead) + end - start > _WIDTH:
            room = start + _WIDTH - len(lead) - 2
            spaces = [at for at in range(start + 1, room + 1) if command[at - 1] == " "]
            cut = max([at for at in spaces if at not in quotes] or spaces or [room])
            # Inside single quotes a backslash means nothing, so they are closed and opened again.
            mark = "'" * (quotes.get(cut) == "'")
            yield f"{lead}{command[start:cut]}{mark}\\"
            start, lead = cut, "  " if cut in spaces and cut not in quotes else mark
        yield lead + command[start:end]
        start, lead = end + 1, ""


def _indented(lines: Sequence[str]) -> str:
    return "\n".join(INDENT + line for line in lines)
