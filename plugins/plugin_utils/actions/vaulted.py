"""Learning the secrets among a host's variables."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.vault import EncryptedString, is_encrypted_file
from ansible.template import Templar

from ..redaction import KNOWN, is_secret_name
from ..study import withheld
from ..study.model import Study
from . import internals

_NOT_TYPED = ("hostvars", "vars", "groups", "ansible_facts", "bench_opened")
# These name a run's own parts, in every record and message, so they cannot be hidden.
_NAMES = re.compile(r"bench_(study|scale|only|run|noise|monitors)|name|kind")


def learn(variables: Mapping[str, Any], templar: Templar | None = None) -> None:
    """With a templar, also the secrets that come from a lookup and that another variable uses."""
    texts = list(_texts({name: it for name, it in variables.items() if name not in _NOT_TYPED}, ""))
    used = {word for _, text in texts if "{{" in text for word in re.findall(r"\w+", text)}
    for name, text in texts:
        if templar and name in used and "{{" in text and is_secret_name(name):
            with contextlib.suppress(AnsibleError):
                KNOWN.add(name, str(templar.template(text)))
        KNOWN.learn(text, name)
        # An address that is fetched may have a token under any name.
        for query in re.findall(r"(?:://|}})[^\s?&]*[?&](\S*)", text):
            for value in re.findall(r"(?:^|[=&])([^=&]{8,})(?=&|$)", query):
                KNOWN.add(name, value, is_certain=False)
    learn_study(variables.get("bench_opened"))


def learn_study(opened: object) -> None:
    """From the fact `bench_opened`."""
    if isinstance(opened, Mapping) and "study" in opened:
        withheld.learn(KNOWN, Study.model_validate(opened["study"]))


def _texts(value: object, name: str) -> Iterator[tuple[str, str]]:
    """Each text in a variable, with the nearest name. One from a vault is learned on the way."""
    if isinstance(value, Mapping):
        for key, each in value.items():
            yield from _texts(each, str(key))
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _texts(each, name)
    elif isinstance(value, str | EncryptedString):
        try:
            text = value if isinstance(value, str) else str(value)
        except AnsibleError:
            # Its vault's password was not given, so nothing can use it.
            return
        is_vaulted = isinstance(value, EncryptedString) or _is_vault(internals.source_file(value))
        if is_vaulted and not _NAMES.fullmatch(name):
            KNOWN.add_vaulted(name, text)
        yield name, text


@cache
def _is_vault(file: str | None) -> bool:
    if not file or not Path(file).is_file():
        return False
    with Path(file).open("rb") as stream:
        return bool(is_encrypted_file(stream, count=100))
