"""The one rule for what is a secret, and the filters for text that is printed or shared.

A value is a secret if its name says so (DB_PASSWORD), if its place does (the password of a URL), or if it
came from a vault. `Secrets` learns such values from a run's input, and then finds them in any text.
"""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import quote, unquote

HIDDEN = "hidden"
# Stands for a value in a shared run. A rerun takes the value from the environment variable PREFIX + NAME.
PLACEHOLDER = re.compile(r"__hidden_([A-Z0-9]+(?:_[A-Z0-9]+)*)__")
PREFIX = "FSRIG_SECRET_"

# Only the end of a name counts, so that password_file, key_size and tokens_per_second are not secrets.
_SECRET_NAME = re.compile(
    r"(passw(or)?d|passphrase|secret|credentials?(_binary)?|authorization|sshpass|_pwd|(become|ssh|sudo|db)_pass"
    r"|(api|access|secret|private|licen[cs]e|account|auth)_?key)s?_?\d*$|password_in$"
)
# These also name harmless things, as in pass=2 and sort_key=size. Their value decides.
_AMBIGUOUS_NAME = re.compile(r"(token|(^|_)(key|pass|pw|pat|auth|sig|signature|cookie))_?\d*$")
_NO_VALUE = re.compile(
    rf"(?i)|[$].*|.*({{{{|__hidden_).*|{HIDDEN}|[yn]|yes|no|true|false|none|null|str|[|>]-?"
)
_NUMBER = re.compile(r"[-+]?\d[\d,]*(\.\d+)?(e[-+]?\d+)?[A-Za-z%/]{0,5}")
_PATH = re.compile(r"[/~.].*|.*\.(pem|key|crt)")
_COMMON = re.compile(rf"[A-Za-z][a-z_-]{{0,11}}|{_NUMBER.pattern}")

_VALUE = r"""(?:\\?"(?P<double>[^"\n]*?)\\?"|'(?P<single>[^'\n]*)'|(?P<bare>%s))"""
_NAME = r"(?<![\w.-])(?P<name>[\w.-]{2,80}+)"
_WORD = r"""[^\s"'\\&;,()]++"""
_NAMED = [
    re.compile(pattern)
    for pattern in (
        # NAME=value, in a command, a kernel's command line, mount options or a URL's query.
        _NAME + "=(?!=)" + _VALUE % rf"(?![a-z_.]+\(){_WORD}(?:[,;&()]++(?![\w.-]+=){_WORD})*",
        r"(?<![\w-])--(?P<name>[\w-]{2,80}+) +(?!-)" + _VALUE % r"""[^\s"'\\&;|()<>]+""",
        # YAML, JSON, an ini file or an HTTP header.
        _NAME
        + r"""["']?(?:: *| = )(?:(?:Bearer|Basic|token) )?"""
        + _VALUE % r"""[^\s"'\\,;(){}\[\]]++(?= *(?:[,}"'#\r\n]|$))""",
    )
]
_PLACED = [
    re.compile(pattern)
    for pattern in (
        # A message may have cut the address short.
        r"""://(?P<bare>[^\s/"':@]*:[^\s/"]+(?=@|\.\.\.")|[^\s/"':@]{12,}(?=@))""",
        r"""(?:\bcurl\b[^\n|;]{0,200}? (?:-u|--user) ?["']?[^\s:]+:|\bsshpass -p ?["']?)(?P<bare>[^\s"']+)""",
        r"=iscsi:(?P<bare>[^\s@]+)@",
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----\s*(?P<bare>(?s:.){1,9000}?)\s*-----END",
    )
]
# Most text has none of these, and is not searched further.
_HINT = re.compile(r"pass|secret|credential|auth|key|token|pw|cookie|sig|pat(?![a-z])|://|curl|iscsi")
# In a record, these keys hold names and fsrig's own words. To change one would change what the record means.
_STRUCTURE = {
    *(
        "id",
        "block",
        "slot",
        "name",
        "study",
        "scale",
        "hosts",
        "typed",
        "target",
        "claim",
        "workload",
        "tool",
    ),
    *("filesystem", "filesystems", "kernel_name", "type", "kind", "backing", "status", "outcome"),
    *("metric", "metrics", "each", "throughout", "per_core", "cpus", "monitors", "packages", "content"),
    *("completed", "retakes", "step_axes", "setup_axes", "x", "series", "panels"),
}
# The user chooses the keys under these.
_USERS = ("env", "options", "settings", "matrix", "before_only", "point", "where", "compare", "files")


def _words(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).lower()


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whether a value under this name may be a secret."""
    return bool(_SECRET_NAME.search(_words(name)) or _AMBIGUOUS_NAME.search(_words(name)))


def is_secret(name: str, value: str) -> bool:
    """Whether this name says that this value is a secret."""
    if not is_secret_name(name) or _NO_VALUE.fullmatch(value):
        return False
    if _SECRET_NAME.search(words := _words(name)):
        return True
    if _NUMBER.fullmatch(value) or _PATH.fullmatch(value):
        return False
    return len(value) > 5 if "token" in words else len(value) > 7 and not _COMMON.fullmatch(value)


def _found_in(text: str) -> Iterator[tuple[str, int, int]]:
    """The name, if any, and the span of each secret that the text itself shows to be one."""
    if not _HINT.search(text.lower()):
        return
    for pattern in _PLACED:
        for found in pattern.finditer(text):
            if not _NO_VALUE.fullmatch(found["bare"].rpartition(":")[2]):
                yield "", *found.span("bare")
    for pattern in _NAMED:
        # The value of an innocent name can hold another assignment, as in opts="user=me,password=x".
        at = 0
        while match := pattern.search(text, at):
            part = match.lastgroup or ""
            if is_secret(match["name"], match[part]):
                yield match["name"], *match.span(part)
            at = match.end("name")


def _is_structure(parent: str, key: object, value: object) -> bool:
    if isinstance(value, Mapping):
        return key in ("kinds", "metrics", "packages", "software") and parent != "workloads"
    if parent in ("where", "compare") and key in ("filesystem", "kernel", "target", "backing"):
        return True
    # At the top of a block or a sample, AXIS_name is its value on that axis.
    return (key in _STRUCTURE or (not parent and str(key).endswith("_name"))) and parent not in _USERS


def _label(name: str) -> str:
    return "_".join(re.findall(r"[A-Z0-9]+", name.upper())) or "VALUE"


def placeholder(name: str) -> str:
    return f"__hidden_{_label(name)}__"


class Secrets:
    """With `named`, a known value becomes a placeholder that a rerun can fill in. Any other is `hidden`."""

    def __init__(self, named: bool = False) -> None:
        self._named = named
        self.labels: dict[str, str] = {}  # by value
        self._searched: set[str] = set()
        self._taken: set[str] = set()  # labels, also those of placeholders that were there already

    def with_names(self) -> "Secrets":
        found = Secrets(named=True)
        found.labels, found._searched, found._taken = dict(self.labels), set(self._searched), set(self._taken)
        return found

    def add(self, name: str, value: str, is_certain: bool = True) -> None:
        """A short number is never searched for, nor a common word that is not certainly a secret."""
        value = value.strip()
        if _NO_VALUE.fullmatch(value):
            return
        if value not in self.labels:
            taken, label = self._taken, _label(name)
            names = (f"{label}_{number}" if number > 1 else label for number in range(1, len(taken) + 2))
            self.labels[value] = next(it for it in names if it not in taken)
            taken.add(self.labels[value])
        is_number = _NUMBER.fullmatch(value) and len(value) < 10
        if not is_number and (
            len(value) > 2 if is_certain else len(value) > 5 and not _COMMON.fullmatch(value)
        ):
            self._searched.add(value)
            vars(self).pop("_spellings", None)

    def add_vaulted(self, name: str, value: str) -> None:
        """Its parts are secrets too: each argument's value, and an address without its password and query."""
        for part in (value, *re.findall(r"=([^\s&]+)", value)):
            self.add(name, part, is_certain=False)
        if address := re.fullmatch(r"\w+://(?:[^/]*@)?([^?]+).*", value.strip()):
            self.add(name, address[1], is_certain=False)

    def learn(self, data: object, name: str = "") -> None:
        """Add the secrets in a text, or in a record of any depth."""
        if isinstance(data, Mapping):
            for key, value in data.items():
                if not _is_structure(name, key, value):
                    self.learn(value, str(key))
        elif isinstance(data, list | tuple):
            for value in data:
                self.learn(value, name)
        elif isinstance(data, str):
            if is_secret(name, data):
                self.add(name, data)
            self._taken.update(PLACEHOLDER.findall(data))
            for own, start, end in _found_in(data):
                label = own or f"{name}_login"
                self.add(label, data[start:end])
                # A program may print only the password of user:password, or what stands before a comma.
                for part in (
                    unquote(data[start:end].partition(":")[2]),
                    re.split("[,;&]", data[start:end])[0],
                ):
                    self.add(f"{label}_part", part, is_certain=False)

    @cached_property
    def _spellings(self) -> tuple[re.Pattern[str], dict[str, str]]:
        """Each value as it is, and as JSON, a URL and a shell quote it."""
        values = {
            form: value
            for value in self._searched
            for form in (json.dumps(value)[1:-1], quote(value, ""), value.replace("'", "'\"'\"'"), value)
        }
        patterns = (
            re.escape(it) if len(it) > 11 else rf"(?<![^\W_]){re.escape(it)}(?![^\W_])"
            for it in sorted(values, key=len, reverse=True)
        )
        return re.compile("|".join(patterns) or "(?!)"), values

    def occurring(self, text: str) -> set[str]:
        """The known values that are in the text."""
        pattern, values = self._spellings
        return {values[found] for found in pattern.findall(text)} if values else set()

    def _instead(self, value: str) -> str:
        return placeholder(self.labels[value]) if self._named and value in self.labels else HIDDEN

    def hide(self, text: str) -> str:
        spans = [(start, end, text[start:end]) for _, start, end in _found_in(text)]
        pattern, values = self._spellings
        if values:
            spans += [(*found.span(), values[found[0]]) for found in pattern.finditer(text)]
        parts, done = [], 0
        for start, end, value in sorted(spans, key=lambda span: (span[0], -span[1])):
            if start >= done:
                parts += [text[done:start], self._instead(value)]
            done = max(done, end)
        return "".join([*parts, text[done:]])

    def record(self, data: Any, name: str = "") -> Any:
        """A copy of a record without its secrets. Keys, numbers and the names of a run's parts stay."""
        if isinstance(data, str):
            return self._instead(data.strip()) if is_secret(name, data) else self.hide(data)
        if isinstance(data, Mapping):
            return {
                key: value if _is_structure(name, key, value) else self.record(value, str(key))
                for key, value in data.items()
            }
        return [self.record(it, name) for it in data] if isinstance(data, list | tuple) else data


# What this process has learned. A playbook's workers inherit it.
KNOWN = Secrets()


def printable(text: str) -> str:
    """Escape control characters, which a disk's label or a tool's output may contain."""
    return "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text.replace("\r\n", "\n"))


def for_terminal(text: str) -> str:
    return printable(KNOWN.hide(text))
