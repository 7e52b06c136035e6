"""A run folder: reading it, and adding to it so that a crash loses nothing."""

import base64
import json
from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast
from urllib.parse import quote

from ...module_utils.errors import FsrigError
from ...module_utils.files import append_lines, read_text, set_aside, write_bytes, write_json
from ...module_utils.records import Details, Environment
from ...module_utils.safety.state import Preconditioned
from ...module_utils.words import count
from ..study.model import SCALES, Study
from . import archive, checksums, migrate, reading
from .decisions import Decision
from .model import FORMAT, RUNNING, Block, Plan, Request, Sample, Task, counted

T = TypeVar("T")
TYPED = "typed"
# Name prefixes of the files that a report cannot regenerate.
MEASURED = ("run.json", "study.json", f"{TYPED}/", "hosts/")
_LISTED = 5


class HostFolder:
    """One host's files in a run folder. Only that host's tasks write here."""

    def __init__(self, run_path: Path, name: str, has_checksums: bool = True) -> None:
        self.name, self._run_path = name, run_path
        self._stored: Callable[[Any], Any] = checksums.added if has_checksums else lambda content: content
        # By each file's path in this folder, the end of a sentence that starts with its name.
        self._damage: dict[str, str] = {}
        self._block_files: dict[str, str] = {}
        # An inventory name may be any text.
        safe = quote(name, safe="")
        self._place = "hosts/" + (safe.replace(".", "%2E") if safe.startswith(".") else safe)

    @property
    def run_path(self) -> Path:
        return self._run_path

    @property
    def path(self) -> Path:
        return self.run_path / self._place

    def _read(self, name: str, load: Callable[[Any], T]) -> T | None:
        """For a file that the run can do without. None if it is missing or damaged."""
        try:
            return reading.read(self.path / name, load)
        except reading.Damaged as error:
            self._damage[name] = error.fault
            return None

    def _write(self, name: str, content: Any) -> None:
        if self._damage.pop(name, None):
            set_aside(self.path / name)
        write_json(self.path / name, self._stored(content))

    @cached_property
    def environment(self) -> Environment:
        """Empty if there is no such file yet."""
        return cast(Environment, reading.read(self.path / "environment.json", _environment) or {})

    @property
    def settings(self) -> dict[str, Any]:
        """The variables that were in force. Empty if the file is missing or damaged."""
        return self._read("settings.json", dict) or {}

    @property
    def preconditioning(self) -> dict[str, list[Preconditioned]]:
        """For each target, a record for each time that its preconditioning began."""
        return cast(
            dict[str, list[Preconditioned]], (self._read("precondition.json", dict) or {}).get("targets", {})
        )

    @cached_property
    def plan(self) -> Plan:
        return reading.read(self.path / "plan.json", _plan) or {}

    @cached_property
    def stored_decisions(self) -> list[Decision] | None:
        """In the order in which they were taken. None if the file is missing or damaged."""
        return self._read("decisions.json", lambda records: [Decision(**record) for record in records])

    @cached_property
    def blocks(self) -> list[Block]:
        """In the order in which they ran. Blocks whose file is lost come first."""
        # Read samples first, so that a block that starts meanwhile is not mistaken for a lost one.
        samples = self.samples
        found = {}
        for name in self._numbered().values():
            if block := self._read(name, Block.load):
                found[block.id], self._block_files[block.id] = block, name
        return [*_cut_short([it for it in samples if it.block not in found]), *found.values()]

    @cached_property
    def samples(self) -> list[Sample]:
        """The samples of every attempt."""
        samples, fault = reading.samples(self.path / "samples.jsonl")
        if fault:
            self._damage["samples.jsonl"] = fault
        return samples

    @property
    def counted(self) -> list[Sample]:
        return counted(self.blocks, self.samples)

    @property
    def has_measured(self) -> bool:
        return bool(self.samples) or any(block.outcome == "done" for block in self.blocks)

    @property
    def open_block(self) -> Block | None:
        return self.blocks[-1] if self.blocks and self.blocks[-1].outcome is None else None

    def damage(self, checks_output: bool = True) -> list[str]:
        """A sentence for each file that is not as it was written. No verdict rests on raw/ or details/."""
        taken = {task.id for block in self.blocks if block.outcome == "done" for task in block.tasks}
        lost, numbered = taken - {sample.id for sample in self.samples}, self._numbered()
        numbers = range(1, max([len(self.blocks), *numbered]) + 1)
        missing = [_block_file(number) for number in numbers if number not in numbered]
        self._read("settings.json", dict)
        self._read("precondition.json", dict)
        # Nothing is derived from raw output, and a copy of a run may well leave all of it out.
        has_raw = (self.path / "raw").is_dir()
        for sample in self.samples if checks_output else ():
            self.details(sample.id)
            if has_raw and not self.raw(sample.id) and sample.status == "ok" and sample.commands:
                missing.append(f"raw/{sample.id}.json")
        found = dict.fromkeys(missing, "is missing") | self._damage
        if lost:
            said = found.get("samples.jsonl")
            found["samples.jsonl"] = f"{f'{said}, and ' if said else ''}has lost {len(lost)} of its samples"
        # The files that verdicts rest on come first.
        names = sorted(found, key=lambda name: name.startswith(("raw/", "details/")))
        lines = [f"{self._place}/{name} {found[name]}." for name in names]
        more = count(len(lines) - _LISTED, "more file is", "more files are")
        lines[_LISTED:] = [f"{more} damaged."] * (len(lines) > _LISTED)
        return lines

    def require_agreement(self, study: Study) -> None:
        """Without checksums, only what the records repeat of each other can show that one has changed."""
        tasks = {task.id: (block, task) for block in self.blocks for task in block.tasks}
        for sample in self.samples:
            block, task = tasks.get(sample.id, (None, None))
            if not block or not task or _where(block, task) != _where(sample, sample):
                other = self._block_files.get(sample.block, "its block")
            elif sample.workload not in study.workloads or sample.filesystem not in study.filesystems:
                other = "study.json"
            elif sample.target not in self.environment["targets"]:
                other = "environment.json"
            else:
                continue
            raise FsrigError(
                f'{self.path / "samples.jsonl"} and {other} disagree about the sample "{sample.id}", so '
                "one of them is damaged. Nothing was changed. Restore it from a copy."
            )

    def _numbered(self) -> dict[int, str]:
        files = sorted(self.path.glob("blocks/*.json"))
        return {int(it.stem): f"blocks/{it.name}" for it in files if it.stem.isdecimal()}

    def raw(self, sample_id: str) -> list[dict[str, Any]]:
        """The `argv`, `stdout` and `stderr` of each of a sample's commands."""
        return self._read(f"raw/{sample_id}.json", list) or []

    def details(self, sample_id: str) -> Details:
        """Empty for a sample that has none, and for a damaged file: no verdict rests on them."""
        return cast(Details, self._read(f"details/{sample_id}.json", dict) or {})

    def config(self, kernel: str) -> str:
        return read_text(self.path / "kernels" / f"{kernel or RUNNING}.config")

    def save_details(self, sample_id: str, details: Details) -> None:
        content = json.dumps(self._stored(details), separators=(",", ":")).encode() + b"\n"
        write_bytes(self.path / "details" / f"{sample_id}.json", content)

    def save_environment(self, environment: Environment) -> None:
        self._write("environment.json", environment)
        self.environment = environment

    def save_config(self, kernel: str, config: bytes) -> None:
        write_bytes(self.path / "kernels" / f"{kernel or RUNNING}.config", config)

    def save_settings(self, settings: dict[str, object]) -> None:
        self._write("settings.json", settings)

    def save_preconditioning(self, target: str, records: list[Preconditioned]) -> None:
        self._write("precondition.json", {"targets": self.preconditioning | {target: records}})

    def save_plan(self, plan: Plan, finished: bool = False) -> None:
        self.plan = plan | {"finished": finished}
        self._write("plan.json", self.plan)

    def save_decisions(self, decisions: list[Decision]) -> None:
        self._write("decisions.json", [vars(decision) for decision in decisions])
        self.stored_decisions = decisions

    def save_block(self, block: Block) -> None:
        """Store a new block under an unused number, or update a block's existing file."""
        ids = [each.id for each in self.blocks]
        if block.id not in self._block_files:
            # If its samples were stored first, the block is already in the list, as a lost one.
            others = sum(each != block.id for each in ids)
            self._block_files[block.id] = _block_file(max([others, *self._numbered()]) + 1)
        self._write(self._block_files[block.id], block.stored())
        index = ids.index(block.id) if block.id in ids else len(ids)
        self.blocks[index : index + 1] = [block]

    def add_samples(self, samples: list[Sample], raw: dict[str, list[dict[str, Any]]] | None = None) -> None:
        """Store the samples that are not there yet, their raw output first."""
        known = {sample.id for sample in self.samples}
        new = [sample for sample in samples if sample.id not in known]
        if not new:
            return
        for sample in new:
            if raw and raw.get(sample.id):
                self._save_raw(sample.id, raw[sample.id])
        self.path.mkdir(parents=True, exist_ok=True)
        append_lines(self.path / "samples.jsonl", self._stored([sample.stored() for sample in new]))
        self.samples.extend(new)

    def _save_raw(self, sample_id: str, entries: list[dict[str, Any]]) -> None:
        """An older file is renamed, not replaced: it may be all that is left of a lost sample."""
        folder = self.path / "raw"
        files = {
            folder / sample_id / f"{quote(entry['file'], safe='')}.gz": base64.b64decode(entry.pop("gzip"))
            for entry in entries
            if "gzip" in entry
        }
        files[folder / f"{sample_id}.json"] = json.dumps(self._stored(entries), indent=1).encode() + b"\n"
        for path, content in files.items():
            if not path.exists() or path.read_bytes() != content:
                set_aside(path)
                write_bytes(path, content)


def read_run(path: Path) -> tuple[Request, Study, list[str]]:
    """Read run.json and study.json. Also returns a sentence for each file changed since an export."""
    request = read_request(path)
    if request is None:
        if not (path / "hosts").is_dir():
            raise FsrigError(f"{path} is not a run folder: it has no run.json.")
        raise reading.Damaged(path / "run.json", "is missing")
    if not migrate.has_checksums(request):
        reading.UNCHECKED.append(path)
    study = reading.read(path / "study.json", lambda record: migrate.study_of(record, request.format))
    if study is None:
        raise reading.Damaged(path / "study.json", "is missing")
    lines = [f"{name} {fault}." for name, fault in archive.changed(path, MEASURED).items()]
    more = count(len(lines) - _LISTED, "more file has", "more files have")
    lines[_LISTED:] = [f"{more} changed."] * (len(lines) > _LISTED)
    return request, study, lines


def save_run(path: Path, request: Request, study: Study) -> None:
    """The study is written once: a later release would add its own defaults to it."""
    write = checksums.write if migrate.has_checksums(request) else write_json
    if not (path / "run.json").exists():
        write(path / "study.json", study.model_dump(mode="json"))
    write(path / "run.json", asdict(request))


def read_request(folder: Path) -> Request | None:
    def load(record: Any) -> Request:
        if record["format"] > FORMAT:
            raise FsrigError(
                f"{folder / 'run.json'} has format {record['format']}, which is too new. Upgrade fsrig."
            )
        request = Request(**migrate.upgrade("run.json", record, record["format"]))
        if request.scale not in SCALES:
            raise ValueError(request.scale)
        return request

    return reading.read(folder / "run.json", load)


def _plan(record: Any) -> Plan:
    record = {**record, "targets": dict(record["targets"])}
    return cast(Plan, migrate.upgrade("plan.json", record, migrate.format_of(record)))


def _environment(record: Environment) -> Environment:
    return record | {"targets": dict(record["targets"])}


def _block_file(number: int) -> str:
    return f"blocks/{number:06}.json"


def _where(part: Block | Sample, point: Task | Sample) -> tuple[object, ...]:
    return part.target, part.round, part.attempt, part.variant, point.workload, point.point


def _cut_short(orphans: list[Sample]) -> list[Block]:
    """Without its file, nothing shows that a block ran to its end. It does not count, and is redone."""
    found: dict[str, Block] = {}
    for it in orphans:
        planned = it.block.rpartition("_")[0]
        lost = Block(it.block, planned, it.target, it.round, it.attempt, it.variant, [])
        lost.outcome, lost.reason = "interrupted", "Its file is missing or damaged."
        found.setdefault(it.block, lost).tasks.append(Task(it.id, it.workload, it.point, {}, 0))
    return list(found.values())
