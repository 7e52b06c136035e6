"""A run folder: reading it, and adding to it so that a crash loses nothing."""

import base64
import itertools
import json
import os
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote, unquote

from ...module_utils.errors import FsrigError
from ...module_utils.files import append_lines, read_text, write_bytes, write_json
from ...module_utils.records import Details, Environment
from ..study.model import Study
from . import archive, migrate, salvage
from .decisions import Decision
from .model import FORMAT, RUNNING, Block, Plan, Request, Sample, counted

TYPED = "typed"
# Name prefixes of the files that a report cannot regenerate.
MEASURED = ("run.json", "study.json", f"{TYPED}/", "hosts/")
_LISTED = 5


class HostFolder:
    """One host's files in a run folder. Only that host's tasks write here."""

    def __init__(self, run_path: Path, name: str) -> None:
        self.name = name
        self._damage: salvage.Damage = {}
        self._block_files: dict[str, Path] = {}
        # An inventory name may be any text.
        safe = quote(name, safe="")
        self.path = run_path / "hosts" / (safe.replace(".", "%2E") if safe.startswith(".") else safe)

    @cached_property
    def environment(self) -> Environment:
        """Empty if the file is missing or damaged."""
        return cast(
            Environment, salvage.read(self.path / "environment.json", _environment, self._damage) or {}
        )

    @cached_property
    def plan(self) -> Plan:
        return salvage.read(self.path / "plan.json", _plan, self._damage) or {}

    @cached_property
    def stored_decisions(self) -> list[Decision] | None:
        """In the order in which they were taken. None if the file is missing or damaged."""
        return salvage.read(self.path / "decisions.json", _decisions, self._damage)

    @cached_property
    def blocks(self) -> list[Block]:
        """In the order in which they ran. Blocks that were rebuilt from their samples come first."""
        # Read samples first, so that a block that starts meanwhile is not mistaken for a lost one.
        samples = self.samples
        found = {}
        for path in self._numbered().values():
            if block := salvage.read(path, Block.load, self._damage):
                found[block.id], self._block_files[block.id] = block, path
        return [*salvage.blocks([it for it in samples if it.block not in found]), *found.values()]

    @cached_property
    def samples(self) -> list[Sample]:
        """The samples of every attempt."""
        return salvage.samples(self.path / "samples.jsonl", self._damage)

    @property
    def counted(self) -> list[Sample]:
        return counted(self.blocks, self.samples)

    @property
    def has_measured(self) -> bool:
        return bool(self.samples) or any(block.outcome == "done" for block in self.blocks)

    @property
    def open_block(self) -> Block | None:
        return self.blocks[-1] if self.blocks and self.blocks[-1].outcome is None else None

    def damage(self) -> list[str]:
        """A sentence for each file that is not as it was written."""
        lost, numbered = self._lost(), self._numbered()
        missing = [self._block_file(n) for n in range(1, self._last_number() + 1) if n not in numbered]
        if not self.environment and self.has_measured:
            missing.append(self.path / "environment.json")
        found = dict.fromkeys(missing, "is missing") | self._damage
        if lost:
            said = found.get(path := self.path / "samples.jsonl")
            found[path] = f"{f'{said}, and ' if said else ''}has lost {len(lost)} of its samples"
        # Nothing is derived from raw output, and a copy of a run may well leave all of it out.
        if (self.path / "raw").is_dir():
            for sample in self.samples:
                path = self.path / "raw" / f"{sample.id}.json"
                if sample.status == "ok" and sample.commands and not _is_whole_list(path):
                    found[path] = "is missing or cut short"
        lines = [f"{path.relative_to(self.path.parents[1])} {fault}." for path, fault in found.items()]
        lines[_LISTED:] = [f"{len(lines) - _LISTED} more files are damaged."] * (len(lines) > _LISTED)
        return lines

    def _lost(self) -> set[str]:
        taken = {task.id for block in self.blocks if block.outcome == "done" for task in block.tasks}
        return taken - {sample.id for sample in self.samples}

    def _numbered(self) -> dict[int, Path]:
        return {int(it.stem): it for it in sorted(self.path.glob("blocks/*.json")) if it.stem.isdecimal()}

    def _last_number(self) -> int:
        return max([len(self.blocks), *self._numbered()])

    def _block_file(self, number: int) -> Path:
        return self.path / "blocks" / f"{number:06}.json"

    def raw(self, sample_id: str) -> list[dict[str, Any]]:
        """The `argv`, `stdout` and `stderr` of each of a sample's commands."""
        return salvage.read(self.path / "raw" / f"{sample_id}.json", list, self._damage) or []

    def details(self, sample_id: str) -> Details:
        """Empty for a sample that has none, and for a damaged file: no verdict rests on them."""
        return cast(Details, salvage.read(self.path / "details" / f"{sample_id}.json", dict, {}) or {})

    def config(self, kernel: str) -> str:
        return read_text(self.path / "kernels" / f"{kernel or RUNNING}.config")

    def save_details(self, sample_id: str, details: Details) -> None:
        content = json.dumps(details, separators=(",", ":")).encode() + b"\n"
        write_bytes(self.path / "details" / f"{sample_id}.json", content)

    def save_environment(self, environment: Environment) -> None:
        write_json(self.path / "environment.json", environment)
        self.environment = environment

    def save_config(self, kernel: str, config: bytes) -> None:
        write_bytes(self.path / "kernels" / f"{kernel or RUNNING}.config", config)

    def save_settings(self, settings: dict[str, object]) -> None:
        write_json(self.path / "settings.json", settings)

    def save_plan(self, plan: Plan, finished: bool = False) -> None:
        if self._damage.pop(self.path / "plan.json", None):
            _set_aside(self.path / "plan.json")
        self.plan = plan | {"finished": finished}
        write_json(self.path / "plan.json", self.plan)

    def save_decisions(self, decisions: list[Decision]) -> None:
        path = self.path / "decisions.json"
        if self._damage.pop(path, None):
            _set_aside(path)
        write_json(path, [vars(decision) for decision in decisions])
        self.stored_decisions = decisions

    def save_block(self, block: Block) -> None:
        """Store a new block under an unused number, or update a block's existing file."""
        ids = [each.id for each in self.blocks]
        if block.id not in self._block_files:
            # If its samples were stored first, the block is already in the list, rebuilt from them.
            others = sum(each != block.id for each in ids)
            self._block_files[block.id] = self._block_file(max([others, *self._numbered()]) + 1)
        write_json(self._block_files[block.id], block.stored())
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
        append_lines(self.path / "samples.jsonl", [sample.stored() for sample in new])
        self.samples.extend(new)

    def _save_raw(self, sample_id: str, entries: list[dict[str, Any]]) -> None:
        """An older file is renamed, not replaced: it may be all that is left of a lost sample."""
        folder = self.path / "raw"
        files = {
            folder / sample_id / f"{quote(entry['file'], safe='')}.gz": base64.b64decode(entry.pop("gzip"))
            for entry in entries
            if "gzip" in entry
        }
        files[folder / f"{sample_id}.json"] = json.dumps(entries, indent=1).encode() + b"\n"
        for path, content in files.items():
            if not path.exists() or path.read_bytes() != content:
                _set_aside(path)
                write_bytes(path, content)


def read_run(path: Path) -> tuple[Request, Study, list[str]]:
    """Read run.json and study.json. Also returns a sentence for each damaged or changed file."""
    if not (path / "run.json").is_file() and not (path / "hosts").is_dir():
        raise FsrigError(f"{path} is not a run folder: it has no run.json.")
    damage: salvage.Damage = {}
    request = read_request(path, damage)
    names = [] if request else [unquote(folder.name) for folder in sorted(path.glob("hosts/*/"))]
    plans = {name: HostFolder(path, name).plan for name in names}
    written_as = request.format if request else migrate.format_of(plans.values())

    def load(record: Any) -> Study:
        return migrate.study_of(record, written_as)

    study = salvage.read(path / "study.json", load, damage, may_repeat=False)
    if study is None:
        raise FsrigError(
            f"{path / 'study.json'} {damage.get(path / 'study.json', 'is missing')}, and the samples in "
            "hosts/*/samples.jsonl cannot be judged without it. Restore it from a copy, or from another "
            "run of the same study with the same scale and bench_only."
        )
    if request is None:
        fault = damage.get(path / "run.json", "is missing")
        damage[path / "run.json"] = f"{fault}, so the scale and seed are unknown and no timing is judged"
        request = salvage.request(path.name, study, plans)
    found = archive.changed(path, MEASURED) | {file.name: fault for file, fault in damage.items()}
    lines = [f"{name} {fault}." for name, fault in found.items()]
    lines[_LISTED:] = [f"{len(lines) - _LISTED} more files have changed."] * (len(lines) > _LISTED)
    return request, study, lines


def save_run(path: Path, request: Request, study: Study) -> None:
    """The study is written once: a later release would add its own defaults to it."""
    if not (path / "run.json").exists():
        write_json(path / "study.json", study.model_dump(mode="json"))
    write_json(path / "run.json", asdict(request))


def read_request(folder: Path, damage: salvage.Damage) -> Request | None:
    def load(record: Any) -> Request:
        if record["format"] > FORMAT:
            raise FsrigError(f"{folder} has format {record['format']}, which is too new. Upgrade fsrig.")
        return Request(**migrate.upgrade("run.json", record, record["format"]))

    return salvage.read(folder / "run.json", load, damage, may_repeat=False)


def _plan(record: Any) -> Plan:
    record = {**record, "targets": dict(record["targets"])}
    return cast(Plan, migrate.upgrade("plan.json", record, migrate.format_of([record])))


def _decisions(records: list[dict[str, Any]]) -> list[Decision]:
    return [Decision(**record) for record in records]


def _environment(record: Environment) -> Environment:
    # A duplicated line here is still valid JSON, and would count as one more core.
    for target in dict(record["targets"]).values():
        target["cpus"] = list(dict.fromkeys(target["cpus"]))
    return record


def _is_whole_list(path: Path) -> bool:
    """Checks only the end of the file, since raw output can be large."""
    try:
        with path.open("rb") as stream:
            stream.seek(-3, os.SEEK_END)
            return stream.read() == b"\n]\n"
    except OSError:
        return False


def _set_aside(path: Path) -> None:
    if path.exists():
        names = (path.with_name(f"{path.name}.{number}") for number in itertools.count(1))
        path.rename(next(name for name in names if not name.exists()))
