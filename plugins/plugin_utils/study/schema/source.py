"""The keys of `source`."""

import re
from typing import Annotated, Literal, get_args
from urllib.parse import unquote

from ....module_utils.errors import FsrigError
from ....module_utils.words import quote
from .. import values
from .base import (
    Count,
    Section,
    Text,
    Texts,
    one_of,
    read,
)

Statistic = Literal["best", "mean", "single"]


def _url(value: object) -> str:
    """The report links to it, so it can be nothing but a web address."""
    typed = values.text(value).strip().removeprefix("<").removesuffix(">")
    if typed and not re.fullmatch(r"https?://[^\s<>]+", typed, re.IGNORECASE):
        raise FsrigError(f"{quote(typed)} is not a web address. Start it with https://, and use no spaces.")
    return typed


def _doi(value: object) -> str:
    typed = values.text(value).strip()
    bare = re.sub(r"^(doi:\s*|(https?://)?(dx\.)?doi\.org/)", "", typed, flags=re.IGNORECASE)
    if typed and not re.fullmatch(r"10\.[0-9.]+/\S+", bare):
        raise FsrigError(f"{quote(typed)} is not a DOI. Write it like 10.1000/182.")
    return unquote(bare) if "doi.org/" in typed.lower() else bare


class Source(Section):
    """The publication that the study reproduces."""

    title: Text
    authors: Texts = []
    publisher: Text = ""
    date: Text = ""
    url: Annotated[str, read(_url)] = ""
    doi: Annotated[str, read(_doi)] = ""
    """Such as 10.1000/182, or its address at doi.org."""
    hardware: dict[str, Text] = {}
    """The published machine, part by part. The report shows each part beside this host's."""
    kernel: Text = ""
    statistic: Annotated[Statistic, one_of(get_args(Statistic), "a statistic")] = "mean"
    """How the publication summed up its repeats: `best`, `mean` or `single`."""
    repeats: Count | None = None
