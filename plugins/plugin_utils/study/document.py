"""YAML as text with line numbers.

YAML's own typing would read `no` as false, `010` as 8 and `1:30` as 90. Here every value stays the text that
was typed, and gets its type later from the place where it stands.
"""

import re
from pathlib import Path
from typing import Any

import yaml
from yaml.composer import Composer
from yaml.reader import Reader, ReaderError

from ...module_utils.errors import FsrigError

MOST_BYTES = 1_000_000
# These limits apply to the study with its aliases expanded.
MOST_VALUES = 50_000
MOST_CHARACTERS = 4 * MOST_BYTES
MOST_DEPTH = 20

KeyPath = tuple[str | int, ...]
_TAGS = re.compile(r"!unsafe|tag:yaml.org,2002:(str|int|float|bool|seq|map)")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")
_TOO_DEEP = f"lists and mappings are nested over {MOST_DEPTH} deep, which is the limit."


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

    lines: list[int]


def is_null(value: object) -> bool:
    """`null` is also a word (fio has such an engine), so the place decides whether it means nothing."""
    return value is None or (isinstance(value, Bare) and value.lower() == "null")


def line_of(document: Table, place: KeyPath) -> int:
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
        else:
            added = overlay(Table(value.line), value) if isinstance(value, Table) else value
            merged.put(key, added, over.lines[key])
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
    try:
        # The reader ends the text with a NUL of its own.
        text: str = _Decoder(data).prefix(len(data) + 1)[:-1]
    except ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise FsrigError(f"{path}:{line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    text = re.sub(r"\r\n?", "\n", text.lstrip("\ufeff"))
    if control := _CONTROL.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise FsrigError(
            f"{path}:{line}: holds the control character {control[0]!r}. Save the file as plain UTF-8 text."
        )
    return text


class _Decoder(Reader):
    def check_printable(self, data: str) -> None:
        """Disabled, as read_text checks this: YAML's check gives no line, and accepts U+0085."""


def parse(text: str, file: str) -> Table:
    """The one mapping that a study file holds."""
    # YAML refuses a tab even on a line that holds nothing else.
    text = re.sub(r"(?m)^[ \t]+$", lambda blank: blank[0].replace("\t", ""), text)
    loader = _Loader(text)
    try:
        root = loader.study()
    except yaml.MarkedYAMLError as error:
        raise FsrigError(f"{file}:{_explain(error, text.split(chr(10)))}") from None
    except RecursionError:
        raise FsrigError(f"{file}:{loader.line}: {_TOO_DEEP}") from None
    except (FsrigError, yaml.YAMLError) as error:
        raise FsrigError(f"{file}:{loader.line}: {error}") from None
    if not isinstance(root, Table):
        raise FsrigError(
            f"{file}:1: this is not a study, which has the keys title, filesystems and workloads. "
            "`fsrig init` writes an example."
        )
    return root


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


class _Loader(Composer, yaml.CBaseLoader):
    """libyaml parses, as it allows tabs between words. Python composes: deep nesting would crash C."""

    def __init__(self, text: str) -> None:
        yaml.CBaseLoader.__init__(self, text)
        Composer.__init__(self)
        self.line, self.values, self.characters = 1, 0, 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event: Any = self.peek_event()
        self.line = event.start_mark.line + 1
        if parent and index is None and re.match(r"[\xa0\u2000-\u200b\u3000]", getattr(event, "value", "")):
            raise FsrigError("a non-breaking space indents this line. Type plain spaces.")
        if not isinstance(event, yaml.AliasEvent):
            # YAML lets an anchor be set again.
            self.anchors.pop(event.anchor, None)
        elif not getattr(self.anchors.get(event.anchor), "end_mark", None):
            raise FsrigError(f"*{event.anchor} refers to no finished anchor above. If it is text, quote it.")
        return super().compose_node(parent, index)

    def study(self) -> Any:
        root = None
        while self.check_node():
            node: Any = self.get_node()
            if (value := self.build(node)) is not None and root is not None:
                self.line = node.start_mark.line + 1
                raise FsrigError(
                    "a second document starts here. A file holds one study: remove the --- above."
                )
            root = root if value is None else value
        return root

    def build(self, node: Any, depth: int = 0) -> Any:
        self.line = node.start_mark.line + 1
        self.values += 1
        self.characters += len(node.value)
        if self.values > MOST_VALUES or self.characters > MOST_CHARACTERS:
            raise FsrigError(
                f"with its aliases expanded, the study holds over {MOST_VALUES:,} values or 4 MB of text, "
                "which is the limit. Write long axes as ranges, such as 1..28."
            )
        if not _TAGS.fullmatch(node.tag):
            raise FsrigError(f"a study takes no YAML tags, and {node.tag} is one. Put the text in quotes.")
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style else None if node.value in ("", "~") else Bare(node.value)
        if depth >= MOST_DEPTH:
            raise FsrigError(_TOO_DEEP)
        if isinstance(node, yaml.MappingNode):
            return self.table(node, depth + 1)
        items = Items(self.build(item, depth + 1) for item in node.value)
        items.lines = [item.start_mark.line + 1 for item in node.value]
        return items

    def table(self, node: yaml.MappingNode, depth: int) -> Table:
        table, merged = Table(self.line), []
        for key_node, value_node in node.value:
            key, line = self.build(key_node, depth), key_node.start_mark.line + 1
            if not isinstance(key, str):
                raise FsrigError("a key must be a word. Put quotes around text that starts with {{ or [.")
            if key in table:
                raise FsrigError(
                    f'the key "{key[:80]}" is repeated: line {table.lines[key]} has it too. Keep one of them.'
                )
            value = self.build(value_node, depth)
            if key == "<<":
                merged += value if isinstance(value, Items) else [value]
            else:
                table.put(str(key), value, line)
        for other in merged:
            if not isinstance(other, Table):
                raise FsrigError("<< takes a mapping, or a list of mappings.")
            for key in [key for key in other if key not in table]:
                table.put(key, other[key], other.lines[key])
        return table
