"""A study with placeholders for its secrets, and giving those again for a rerun."""

import base64
import contextlib
import glob
import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ...module_utils.errors import FsrigError
from ..redaction import PLACEHOLDER, PREFIX, Secrets, placeholder
from .model import ShippedFile, Study

_DOTENV = r"\.env(rc|\..+)?|.+\.env"
_SECRET_FILE = re.compile(
    rf"(?i)(.*/)?({_DOTENV}|\.(netrc|pgpass|my\.cnf|git-credentials|npmrc|pypirc|s3cfg)|.+\.(key|p12|pfx|keytab)"
    r"|id_(rsa|dsa|ecdsa|ed25519)|\.(ssh|aws|gnupg|kube|docker)/.+"
    r"|([^/]*[._-])?(secrets?|credentials?|passw(or)?ds?|pass|token)(\.(txt|json|ya?ml|ini|conf|toml))?)"
)
_FILE = "FILE_"
_RUNS = {"filesystems", "kernels", "programs", "data", "workloads"}


def is_secret_file(name: str) -> bool:
    return bool(_SECRET_FILE.fullmatch(name))


def file_placeholder(name: str) -> bytes:
    """The content of a file that is withheld whole."""
    return placeholder(_FILE + name).encode()


def as_text(content: bytes) -> str | None:
    return None if b"\0" in content else content.decode("utf-8", "surrogateescape")


def _files(study: Study) -> Iterator[tuple[str, ShippedFile]]:
    return (item for workload in study.workloads.values() for item in workload.files.items())


def learn(secrets: Secrets, study: Study) -> None:
    """What runs comes first, so that its placeholders have the same names in a run and in its rerun."""
    secrets.learn(study.model_dump(mode="json", include=_RUNS))
    for name, file in _files(study):
        learn_file(secrets, name, file.read(), file.is_link_out)
    secrets.learn(study.model_dump(mode="json", exclude=_RUNS))


def learn_file(secrets: Secrets, name: str, content: bytes, is_link_out: bool = False) -> None:
    secrets.learn(text := as_text(content) or "")
    if re.fullmatch(_DOTENV, Path(name).name):
        for key, value in re.findall(r"(?m)^(?:export )?(\w+) *=(.*)", text):
            secrets.add(key, value.strip().strip("\"'"), is_certain=False)
    elif (is_link_out or is_secret_file(name)) and len(text) < 1000 and len(text.split()) == 1:
        secrets.add(name, text, is_certain=False)


def file_without(secrets: Secrets, name: str, content: bytes) -> bytes:
    """A file that is a secret, or that has one and is not text, is withheld whole."""
    text = as_text(content)
    if is_secret_file(name) or (text is None and secrets.occurring(content.decode("utf-8", "replace"))):
        return file_placeholder(name)
    return content if text is None else secrets.hide(text).encode("utf-8", "surrogateescape")


def without(secrets: Secrets, study: Study) -> Study:
    copy = Study.model_validate(secrets.record(study.model_dump(mode="json")))
    for name, file in _files(copy):
        content = file_placeholder(name) if file.is_link_out else file_without(secrets, name, file.read())
        _replace(file, content)
    return copy


def _replace(file: ShippedFile, content: bytes) -> None:
    if content != file.read():
        file.sha256, file.content = hashlib.sha256(content).hexdigest(), base64.b64encode(content).decode()


def needed(study: Study) -> dict[str, str]:
    """The environment variables that a rerun needs, each with the first place where it is used."""
    found: dict[str, str] = {}

    def search(data: object, place: str) -> None:
        if isinstance(data, Mapping):
            for key, value in data.items():
                search(value, f"{place}.{key}".lstrip("."))
        else:
            for label in PLACEHOLDER.findall(str(data)):
                found.setdefault(PREFIX + label, f"a value in {place}")

    search(study.model_dump(mode="json", include=_RUNS), "")
    for name, file in _files(study):
        is_whole = file.read() == file_placeholder(name)
        for label in PLACEHOLDER.findall(as_text(file.read()) or ""):
            found.setdefault(PREFIX + label, f"the path of your {name}" if is_whole else f"a value in {name}")
    return found


def describe(variables: Mapping[str, str]) -> str:
    listed = "; ".join(f"{name} ({place})" for name, place in variables.items())
    return f"Some values are withheld from this study. To run it, set these environment variables: {listed}."


def filled(study: Study, earlier: Study | None = None) -> Study:
    """With the real values: from the environment, or for a file also from the run that is repeated."""
    if not needed(study):
        return study

    def text_of(text: str) -> str:
        return PLACEHOLDER.sub(lambda found: os.environ.get(PREFIX + found[1], found[0]), text)

    def value_of(data: Any) -> Any:
        if isinstance(data, dict):
            return {key: value_of(value) for key, value in data.items()}
        if isinstance(data, list):
            return list(map(value_of, data))
        return text_of(data) if isinstance(data, str) else data

    copy = Study.model_validate(value_of(study.model_dump(mode="json")))
    kept = dict(_files(earlier)) if earlier else {}
    for name, file in _files(copy):
        text = as_text(file.read())
        if text is None:
            continue
        if file.read() != file_placeholder(name):
            _replace(file, text_of(text).encode("utf-8", "surrogateescape"))
        elif (path := text_of(text)) != text:
            _replace(file, _read(path, name))
            file.is_link_out = True
        elif name in kept:
            vars(file).update(vars(kept[name]))
    if missing := needed(copy):
        raise FsrigError(f"{describe(missing)} Nothing was changed.")
    return copy


def _read(path: str, name: str) -> bytes:
    with contextlib.suppress(OSError):
        return Path(path).expanduser().read_bytes()
    raise FsrigError(f"The {PREFIX}{_FILE} variable for {name} does not name a readable file. Give its path.")


def could_be(one: object, other: object) -> bool:
    """Whether two values are the same but for what is withheld from either."""
    first, second = (
        repr(it.read()) if isinstance(it, ShippedFile) else json.dumps(it, default=str) for it in (one, other)
    )
    return any(
        fnmatchcase(shown, "?*".join(map(glob.escape, PLACEHOLDER.split(hidden)[::2])))
        for hidden, shown in ((first, second), (second, first))
        if other is not None and PLACEHOLDER.search(hidden)
    )
