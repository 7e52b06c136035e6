"""YAML as text with line numbers.

YAML's own typing would read `no` as false, `010` as 8 and `1:30` as 90. Here every value stays the text that
was typed, and gets its type later from the place where it stands.
"""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from ...module_utils.errors import FsrigError

MOST_BYTES = 1_000_000
# These three count what aliases expand to.
MOST_VALUES = 50_000
MOST_CHARACTERS = 4 * MOST_BYTES
MOST_DEPTH = 20

Place = tuple[str | int, ...]
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TEXT_TAGS = (
    None,
    "!",
    "!unsafe",
    *(f"tag:yaml.org,2002:{kind}" for kind in ("str", "int", "float", "bool")),
)


class Bare(str):
    """Text without quotes."""


class Table(dict[str, Any]):
    """A mapping that knows the line of each key."""

    def __init__(self, line: int = 1) -> None:
        super().__init__()
        self.line = line
        self.lines: dict[str, int] = {}

    def put(self, key: str, value: Any, line: int) -> None:
        self[key] = value
        self.lines[key] = line


class Items(list[Any]):
    """A list that knows the line of each item."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[int] = []


def is_null(value: object) -> bool:
    """`null` is also a word (fio has such an engine), so the place decides whether it means nothing."""
    return value is None or (isinstance(value, Bare) and value.lower() == "null")


def line_of(document: Table, place: Place) -> int:
    """The line of a place, or of the nearest thing around it."""
    node: Any = document
    line = document.line
    for key in place:
        keys = node if isinstance(node, Table) else range(len(node)) if isinstance(node, Items) else ()
        if key in keys:
            line, node = node.lines[key], node[key]
    return line


def overlay(base: Table, over: Table) -> Table:
    """Mappings merge, lists and values replace, and null removes."""
    merged = Table(base.line)
    for key, value in base.items():
        merged.put(key, value, base.lines[key])
    for key, value in over.items():
        if is_null(value):
            merged.pop(key, None)
        elif isinstance(value, Table) and isinstance(base.get(key), Table):
            merged.put(key, overlay(base[key], value), base.lines[key])
        elif isinstance(value, Table):
            merged.put(key, overlay(Table(value.line), value), over.lines[key])
        else:
            merged.put(key, value, over.lines[key])
    return merged


def read_text(path: Path) -> str:
    """A user's text file, as any editor may have saved it."""
    try:
        with path.open("rb") as stream:
            data = stream.read(MOST_BYTES + 1)
    except (OSError, ValueError) as error:
        raise FsrigError(f"{path} cannot be read: {getattr(error, 'strerror', error)}.") from None
    if len(data) > MOST_BYTES:
        raise FsrigError(f"{path} is over 1 MB, which is the limit. Is it the right file?")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FsrigError(f"{path}:{line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if control := re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]", text):
        line = text.count("\n", 0, control.start()) + 1
        raise FsrigError(
            f"{path}:{line}: holds the control character {control[0]!r}. Save the file as plain UTF-8 text."
        )
    return text


def parse(text: str, file: str) -> Table:
    """The one mapping that a study file holds."""
    # YAML refuses a tab even on a line that holds nothing else.
    text = re.sub(r"(?m)^[ \t]+$", lambda blank: blank[0].replace("\t", ""), text)
    builder = _Builder()
    try:
        for event in yaml.parse(text, Loader=_LOADER):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        raise FsrigError(f"{file}:{_explain(error, text.split(chr(10)))}") from None
    except yaml.YAMLError as error:
        raise FsrigError(f"{file}:{builder.line}: this is not YAML: {error}") from None
    except FsrigError as error:
        raise FsrigError(f"{file}:{builder.line}: {error}") from None
    if not isinstance(builder.root, Table):
        raise FsrigError(
            f"{file}:1: this is not a study, which has the keys title, filesystems and workloads. "
            "`fsrig init` writes an example."
        )
    return builder.root


def _explain(error: yaml.MarkedYAMLError, lines: list[str]) -> str:
    index = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    start = min(error.context_mark.line, index) if error.context_mark else index
    for number in (index, start):
        if re.match(r" *(- *)?\t", lines[number]):
            return f"{number + 1}: a tab indents this line. YAML takes only spaces there."
        if re.match(r" *[\xa0\u2000-\u200b\u3000]", lines[number]):
            return f"{number + 1}: a non-breaking space indents this line. Type plain spaces."
        if lines[number].startswith("```"):
            return f"{number + 1}: this line is a Markdown fence, copied along with the study. Remove it."
    for number, line in enumerate(lines[: index + 1], 1):
        if re.match(r"[ -]*[\w-]+:[\xa0\u2000-\u200b\u3000]", line):
            return f"{number}: a non-breaking space follows the colon. Type a plain space."
    cause = f"{error.problem} {error.context or ''}".strip()
    if start != index:
        cause += f" that starts on line {start + 1}"
    advice = (
        "Check the indentation and brackets, and put quotes around text that holds any of : # { [ * & % @"
    )
    return f"{index + 1}: this is not valid YAML: {cause}. {advice}"


@dataclass
class _Open:
    """A list or mapping whose end has not come yet."""

    node: Table | Items
    anchor: str | None
    line: int
    values: int
    characters: int
    depth: int = 1
    key: str | None = None
    key_line: int = 0
    merged: list[Table] = field(default_factory=list)


class _Builder:
    """Builds the tree from events, so that the limits hold before memory or the stack is spent."""

    def __init__(self) -> None:
        self.root: Any = None
        self.line = 1
        self.stack: list[_Open] = []
        self.anchors: dict[str, tuple[Any, int, int, int]] = {}
        self.values = 0
        self.characters = 0

    def take(self, event: Any) -> None:
        self.line = event.start_mark.line + 1
        if getattr(event, "tag", None) not in _TEXT_TAGS:
            raise FsrigError(f"a study takes no YAML tags, and {event.tag} is one. Put the text in quotes.")
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style else None if event.value in ("", "~") else Bare(event.value)
            self.count(1, len(event.value), 0)
            if event.anchor:
                self.anchors[event.anchor] = (value, 1, len(event.value), 0)
            self.add(value, self.line, 0)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise FsrigError(
                    f"*{event.anchor} refers to no finished anchor above. If it is text, quote it."
                )
            node, values, characters, depth = self.anchors[str(event.anchor)]
            self.count(values, characters, depth)
            self.add(node, self.line, depth)
        elif isinstance(event, yaml.CollectionStartEvent):
            node = Table(self.line) if isinstance(event, yaml.MappingStartEvent) else Items()
            self.stack.append(_Open(node, event.anchor, self.line, self.values, self.characters))
            self.count(1, 0, 0)
        elif isinstance(event, yaml.CollectionEndEvent):
            self.close(self.stack.pop())

    def count(self, values: int, characters: int, depth: int) -> None:
        self.values += values
        self.characters += characters
        if self.values > MOST_VALUES or self.characters > MOST_CHARACTERS:
            raise FsrigError(
                f"with its aliases expanded, the study holds over {MOST_VALUES:,} values or 4 MB of text, "
                "which is the limit. Write long axes as ranges, such as 1..28."
            )
        if len(self.stack) + depth > MOST_DEPTH:
            raise FsrigError(f"lists and mappings are nested over {MOST_DEPTH} deep, which is the limit.")

    def close(self, done: _Open) -> None:
        if isinstance(done.node, Table):
            for other in done.merged:
                for key, value in other.items():
                    if key not in done.node:
                        done.node.put(key, value, other.lines[key])
        if done.anchor:
            size = (self.values - done.values, self.characters - done.characters, done.depth)
            self.anchors[done.anchor] = (done.node, *size)
        self.add(done.node, done.line, done.depth)

    def add(self, value: Any, line: int, depth: int) -> None:
        if not self.stack:
            if value is not None and self.root is not None:
                self.line = line
                raise FsrigError(
                    "a second document starts here. A file holds one study: remove the --- above."
                )
            self.root = self.root if value is None else value
            return
        parent = self.stack[-1]
        parent.depth = max(parent.depth, depth + 1)
        if isinstance(parent.node, Items):
            parent.node.append(value)
            parent.node.lines.append(line)
        elif parent.key is None:
            parent.key, parent.key_line = self.key(parent.node, value), line
        else:
            if parent.key == "<<":
                parent.merged += value if isinstance(value, Items) else [value]
                if not all(isinstance(other, Table) for other in parent.merged):
                    raise FsrigError("<< takes a mapping, or a list of mappings.")
            else:
                parent.node.put(parent.key, value, parent.key_line)
            parent.key = None

    @staticmethod
    def key(table: Table, value: Any) -> str:
        if not isinstance(value, str):
            raise FsrigError("a key must be a word. Put quotes around text that starts with {{ or [.")
        if re.match(r"[\xa0\u2000-\u200b\u3000]", value):
            raise FsrigError("a non-breaking space indents this line. Type plain spaces.")
        if value in table:
            raise FsrigError(
                f'the key "{value[:80]}" is repeated: line {table.lines[value]} has it too. Keep one of them.'
            )
        return str(value)
