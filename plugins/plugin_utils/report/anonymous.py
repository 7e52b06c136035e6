"""A run with only what `allowed` lists, and with numbers for the names of its hosts and targets."""

import re
import shutil
import socket
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from ..plan.order import slug
from ..records.decisions import Decision
from ..records.measured import Measured, MeasuredHost
from ..records.model import Block, Plan, Request, Sample
from ..redaction import Secrets
from ..study import targets, withheld
from ..study.kernels import DEBIAN
from ..study.model import Study
from ..study.programs import builds, is_address, is_path
from . import allowed
from .allowed import kept

DAMAGED = "Some of the run's files are damaged, or some of its samples are missing."
# A target keeps a name that says only what it is.
_GENERIC = re.compile(
    r"(scratch|target|disk|ssd|hdd|nvme|loop|ram|tmpfs|pmem|socket|optane|cxl|raid|array|local|remote)\d?"
)
_ADDRESS = (
    r"(?<![\w.-])(?!127\.|0\.)\d{1,3}(?:\.\d{1,3}){3}(?![\w-]|\.\w)|\b(?:[0-9a-f]{1,4}:){2,6}:[0-9a-f:]+"
)


class Anonymous:
    def __init__(self, run: Measured) -> None:
        self._run = run
        self.hosts = {host.name: f"host{number}" for number, host in enumerate(run.hosts, 1)}
        named = {
            name
            for host in run.hosts
            for name in (*host.environment.get("targets", {}), *host.plan.get("targets", {}))
        }.union(it.target for host in run.hosts for it in host.blocks)
        free = (name for number in range(1, 2 * len(named) + 1) if (name := f"target{number}") not in named)
        # The study's claims would lose their meaning without the names that they use.
        stays = {it for it in named if _GENERIC.fullmatch(it)}.union(targets.named(run.study))
        self.targets = {name: name if name in stays else next(free) for name in sorted(named)}
        self._slugs = {slug(old): new for old, new in self.targets.items()}
        self._machines = _machine_names(run)
        self._private = _private_words(run, self._machines)
        self.study = withheld.without(self._private, run.study)

    def names_in_study(self) -> list[str]:
        """The names of machines that the study uses as its own words, and that therefore stay."""
        words = set(re.findall(r"[\w-]+", _text_of(self.study).lower()))
        return sorted(self._machines & words.union(*(re.split("[_-]", word) for word in words)))

    def run_name(self, name: str) -> str:
        """A name that was typed for the run stays, unless it has a host's or a login name in it."""
        has_machine = any(
            re.search(rf"(?i)(?<![a-z0-9]){re.escape(it)}(?![a-z])", name) for it in self._machines
        )
        return f"run-{self._run.request.id[:8]}" if has_machine or self._private.hide(name) != name else name

    def measured(self) -> Measured:
        request = self._run.request
        names = {"name": self.run_name(request.name), "hosts": list(self.hosts.values())}
        listed = Request(**self._kept(allowed.REQUEST, asdict(request)) | names)
        return Measured(self._run.path, listed, self.study, list(map(self._host, self._run.hosts)))

    def decision(self, decision: Decision) -> Decision:
        return Decision(**self._kept(allowed.DECISION, vars(decision)))

    def _host(self, host: MeasuredHost) -> MeasuredHost:
        samples = {id(it): Sample.load(self._kept(allowed.SAMPLE, it.stored())) for it in host.samples}
        ids = {samples[id(it)].id: it.id for it in host.samples}
        return MeasuredHost(
            self.hosts[host.name],
            self._kept(allowed.ENVIRONMENT, host.environment),
            self._plan(host.plan),
            [Block.load(self._kept(allowed.BLOCK, it.stored())) for it in host.blocks],
            list(samples.values()),
            [samples[id(it)] for it in host.counted],
            host.finished,
            [DAMAGED] * bool(host.damage),
            details=lambda sample: kept(allowed.DETAILS, host.details(ids[sample])),
            config=lambda kernel: allowed.config(host.config(kernel)),
            decisions=list(map(self.decision, host.decisions)),
        )

    def _plan(self, plan: Plan) -> Plan:
        found: Plan = self._kept(allowed.PLAN, plan)
        renamed = [old for old, new in self.targets.items() if old != new]
        if "notes" in found:
            found["notes"] = [note for note in found["notes"] if not any(old in note for old in renamed)]
        return found

    def _kept(self, rule: allowed.Rule, record: object) -> Any:
        found = self._renamed(kept(rule, record))
        # A point has the study's values, so it must lose the same words.
        return self._private.record(found) if self._private.labels else found

    def _renamed(self, data: Any, key: str = "") -> Any:
        """With the new names of targets, which also begin the ids of blocks and samples."""
        if isinstance(data, list):
            return [self._renamed(each, key) for each in data]
        if isinstance(data, dict) and key == "targets":
            return {self.targets[old]: it | {"name": self.targets[old]} for old, it in data.items()}
        if isinstance(data, dict) and key == "retakes":
            return {self._renamed(old, "id"): it for old, it in data.items()}
        if isinstance(data, dict) and key in ("", "tasks"):
            return {name: self._renamed(it, name) for name, it in data.items()}
        if key == "target":
            return self.targets[data]
        if key in ("id", "block", "slot", "completed", "retakes") and "_" in data:
            first, _, rest = data.partition("_")
            return f"{self._slugs.get(first, 'target')}_{rest}"
        return data


def anonymous(run: Measured) -> Measured:
    return Anonymous(run).measured()


def _machine_names(run: Measured) -> set[str]:
    names = {socket.gethostname()}.union(
        *({it.name, it.environment.get("hostname") or ""} for it in run.hosts)
    )
    short = {name.partition(".")[0] for name in names if not name[:1].isdigit()}
    return {name.lower() for name in names | short if not re.fullmatch(r"(?i)|local(host.*)?|host\d+", name)}


def _text_of(study: Study) -> str:
    record = study.model_dump(mode="json", exclude={"workloads": {"__all__": {"files"}}})
    files = (item for workload in study.workloads.values() for item in workload.files.items())
    texts = [f"{name}\n{withheld.as_text(file.read()) or ''}" for name, file in files]
    return "\n".join([*_strings(record), *texts])


def _strings(data: object) -> Iterator[str]:
    if isinstance(data, dict | list):
        for each in [*data, *data.values()] if isinstance(data, dict) else data:
            yield from _strings(each)
    elif isinstance(data, str):
        yield data


def _private_words(run: Measured, machines: set[str]) -> Secrets:
    """What the study says of its owner's machines. Like a secret, it is given again for a rerun."""
    study, found = run.study, Secrets(named=True)
    for name, kernel in study.kernels.items():
        for path in (kernel.source, *kernel.file):
            found.add(f"kernel_{name}", "" if path == DEBIAN else path)
    sources = [(f"program_{name}", it.source) for name, _, it in builds(study)]
    for name, source in sources + [(f"data_{name}", it.source) for name, it in study.data.items()]:
        found.add(name, source if is_path(source) or is_address(source) else "")
    found.learn(text := _text_of(study))
    # A kernel's release may be named after the machine that built it.
    text += "".join(
        f"\n{release}" for release in sorted({it.kernel for host in run.hosts for it in host.samples})
    )
    # A host may be called xfs, read or sync.
    own: list[object] = [[*study.claims, *study.workloads], *(list(axis.values) for axis in study.axes)]
    own += [*study.programs, *study.data]
    own += targets.named(study)
    own += (
        [it.matrix, it.options, list(it.metrics), re.findall(r"(?m)=(\w+)$", it.job or "")]
        for it in study.workloads.values()
    )
    words = {word.lower() for word in _strings(own)}
    words |= {it.type for it in study.filesystems.values()}
    hosts = "|".join(
        re.escape(it) for it in sorted(machines - words, key=len, reverse=True) if not shutil.which(it)
    )
    places = {
        "host": rf"(?<![a-z0-9])(?:{hosts or '(?!)'})(?:(?:\.[a-z][\w-]*){{2,}})?(?![a-z0-9])",
        "address": _ADDRESS,
        "home": r"/home/[\w.-]+",
        "login": rf"(?<![\w.-])[a-z_][\w.-]*@(?:{hosts or '(?!)'}|{_ADDRESS})[\w.-]*",
    }
    for name, pattern in places.items():
        for word in re.findall(pattern, text, re.IGNORECASE):
            found.add(name, word)
    return found
