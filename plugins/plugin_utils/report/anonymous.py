"""A run without its host names and serial numbers. Everything derived from it is then free of them."""

import base64
import contextlib
import dataclasses
import hashlib
import re
import socket
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from ..plan.order import slug
from ..records.measured import Measured, MeasuredHost
from ..records.model import Block, Request, Sample
from ..study import variants
from ..study.model import Study
from . import names

HIDDEN = "hidden"
# These links are made of the model and the serial number.
_BY_ID = r"(?<=/dev/disk/by-id/)[^\s\"',;)\]}\\]+"
# A serial number that a program prints for a device that is not a target, and so is not recorded.
_LABELLED = re.compile(r"(?i)(\b(?:serial[ _]?(?:number|no)|wwn|wwid)\"?\s*[:=]\s*\"?)[\w.-]{4,}")
# Contexts in which a word can only be a host name: the text before it, and the text after it.
_AS_HOST = (
    (r"\w@|(?<![\w/])Linux |\d\d:\d\d:\d\d |\b(?:host|node)_?name\"?\s*[:=]\s*\"?", r"(?![\w.-])"),
    (r"/dev/(?:mapper/)?", r"(?=--?vg)"),
    (r"/dev/md/", r"(?=:)"),
)


def _any_of(words: Iterable[str]) -> str:
    longest_first = sorted(words, key=len, reverse=True)
    return f"(?:{'|'.join(map(re.escape, longest_first)) or '(?!)'})"


class Scrubber:
    """Replaces whole words, so that a host called vm leaves nvme alone.

    A name such as rack9 is replaced everywhere, in keys too, so the records still agree. One that is an
    ordinary word is replaced where only a host's name can stand, and in prose unless the study uses it.
    """

    def __init__(self, run: Measured) -> None:
        known = {host.name: _names_of(host) for host in run.hosts}
        taken = names.study_words(run.study).union(*known.values())
        stem = "machine" if any(f"host{n}" in taken for n in range(1, len(known) + 1)) else "host"
        self.hosts = {name: f"{stem}{number}" for number, name in enumerate(known, 1)}
        found = {word: self.hosts[name] for name, words in reversed(known.items()) for word in words}
        own = (word for word in _with_short(socket.gethostname()) if not names.is_ordinary(word))
        found = dict.fromkeys(own, "control") | found
        # The domain of another machine's full name would still identify its owner.
        domains = [word.partition(".")[2] for word in found if re.search(r"\..+\.[a-z]+$", word)]
        ids = [{"boot_id": [block.boot_id for block in host.blocks]} for host in run.hosts]
        serials = names.identities([*ids, *([host.environment, host.plan] for host in run.hosts)])
        for number, word in enumerate(sorted({*map(str.lower, serials), *domains}), 1):
            found.setdefault(word, f"{HIDDEN}{number}")
        self._new = found
        self.ordinary = {word for word in found if names.is_ordinary(word)}
        self._spoken = {
            it for it in self.ordinary - names.study_words(run.study) if it[1:] and not it.isdigit()
        }
        self._compile()
        self._rename_parts(run)

    def _compile(self) -> None:
        rare = self._new.keys() - self.ordinary
        # A long serial number is also found inside other words, such as a SCSI id.
        long = {word for word in rare if len(word) > 9 and self._new[word].startswith(HIDDEN)}
        whole = rf"(?<![a-z0-9]){_any_of(rare)}(?![a-z0-9])|{_any_of(long)}"
        self._rare = re.compile(whole, re.IGNORECASE)
        self._everywhere = re.compile(f"{_BY_ID}|{whole}", re.IGNORECASE)
        self._placed = [
            re.compile(f"({before})({_any_of(self.ordinary)}){after}", re.IGNORECASE)
            for before, after in (_AS_HOST if self.ordinary else ())
        ]
        # Not a device, a sysctl, a kernel's function, or a key in a tool's JSON.
        self._in_prose = re.compile(
            rf"(?<!\w)(?<!/sys/)(?<!/dev/){_any_of(self._spoken)}(?!\w|\.\w|\" ?:)", re.IGNORECASE
        )
        self.text = lru_cache(maxsize=8192)(self._text)

    def _rename_parts(self, run: Measured) -> None:
        """A block's id holds the names of its target and variant, cut short or with a hash."""
        for host in run.hosts:
            for name in host.environment.get("targets", {}):
                if name.lower() not in self.ordinary and self.prose(name) != name:
                    new = f"target{1 + sum(it.startswith('target') for it in set(self._new.values()))}"
                    for form in (name.lower(), slug(name)):
                        self._new.setdefault(form, self._new.get(name.lower(), new))
        for variant in variants.of(run.study):
            if (new := self.text(variant.name)) != variant.name:
                self._new.setdefault(slug(variant.name), slug(new))
        self._compile()

    def _instead(self, found: re.Match[str]) -> str:
        return self._new.get(found[0].lower(), HIDDEN)

    def _text(self, text: str) -> str:
        text = self._everywhere.sub(self._instead, text)
        for place in self._placed:
            text = place.sub(lambda found: found[1] + self._new.get(found[2].lower(), HIDDEN), text)
        return text

    def prose(self, text: str) -> str:
        return self._in_prose.sub(self._instead, _LABELLED.sub(rf"\1{HIDDEN}", self._text(text)))

    def finds(self, content: bytes) -> str | None:
        """A host name or serial number that is still in the content, if any."""
        found = self._rare.search(content.decode("latin-1"))
        return found[0] if found else None

    def values(self, data: Any, is_prose: bool = False) -> Any:
        if isinstance(data, str):
            return self.prose(data) if is_prose else self.text(data)
        if isinstance(data, Mapping):
            return {
                self.values(key): self.values(value, is_prose or key in names.PROSE)
                for key, value in data.items()
            }
        return [self.values(item, is_prose) for item in data] if isinstance(data, list | tuple) else data

    def facts(self, data: Any) -> Any:
        """A record of a host's: its environment, its plan or a block."""
        return self.values(_without_identities(data))

    def request(self, request: Request) -> Request:
        name, rerun_of, hosts = self.prose(request.name), self.prose(request.rerun_of), [*self.hosts.values()]
        return dataclasses.replace(
            Request(**self.values(vars(request))), name=name, rerun_of=rerun_of, hosts=hosts
        )

    def study(self, study: Study) -> Study:
        record = self.values(names.without_content(study))
        for name, workload in study.workloads.items():
            for path, shipped in workload.files.items():
                content = as_text(shipped.read(), self._text) or shipped.read()
                record["workloads"][self.text(name)]["files"][self.text(path)].update(
                    sha256=hashlib.sha256(content).hexdigest(), content=base64.b64encode(content).decode()
                )
        return Study.model_validate(record)


def as_text(content: bytes, replace: Callable[[str], str]) -> bytes | None:
    """The content with `replace` applied, or None if it is not text."""
    encoding = "utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8"
    with contextlib.suppress(UnicodeError):
        if "\0" not in (text := content.decode(encoding, "surrogateescape")):
            return content if (new := replace(text)) == text else new.encode(encoding, "surrogateescape")
    return None


def _with_short(name: str) -> set[str]:
    """Neither localhost nor the first number of an IP address identifies a machine."""
    short = name.partition(".")[0]
    forms = {name.lower(), name.lower() if short.isdigit() else short.lower()}
    return {form for form in forms if form and not form.startswith(("localhost", "127.0.0."))}


def _names_of(host: MeasuredHost) -> set[str]:
    return _with_short(host.name) | _with_short(host.environment.get("hostname") or "")


def _without_identities(data: Any) -> Any:
    """An axis or a setting of the user's may have any name, `serial` too."""
    if isinstance(data, dict):
        return {
            key: value if key in names.USERS else _without_identities(value)
            for key, value in data.items()
            if key not in (*names.IDENTITIES, "hostname") or isinstance(value, dict)
        }
    return [_without_identities(item) for item in data] if isinstance(data, list) else data


def anonymous(run: Measured) -> Measured:
    scrub = Scrubber(run)
    hosts = [_host(host, scrub) for host in run.hosts]
    return Measured(run.path, scrub.request(run.request), scrub.study(run.study), hosts)


def _host(host: MeasuredHost, scrub: Scrubber) -> MeasuredHost:
    name = scrub.hosts[host.name]
    samples = {id(old): Sample.load(scrub.values(old.stored())) for old in host.samples}
    ids = {samples[id(old)].id: old.id for old in host.samples}
    kernels = {scrub.text(old.kernel_name): old.kernel_name for old in host.blocks}
    return dataclasses.replace(
        host,
        details=lambda new: scrub.values(host.details(ids[new])),
        config=lambda new: scrub.text(host.config(kernels.get(new, new))),
        name=name,
        environment=scrub.facts(host.environment),
        plan=scrub.facts(host.plan),
        blocks=[Block.load(scrub.facts(old.stored())) for old in host.blocks],
        samples=list(samples.values()),
        counted=[samples[id(old)] for old in host.counted],
        damage=[
            scrub.prose(unquote(line).replace(f"hosts/{host.name}/", f"hosts/{name}/"))
            for line in host.damage
        ],
    )
