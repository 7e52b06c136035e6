"""A run folder: reading it, and adding to it so that a crash loses nothing."""

from __future__ import annotations

from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...module_utils.errors import FsrigError
from ...module_utils.files import append_lines, read_json, read_lines, write_json
from ..study.model import Study
from .records import FORMAT, Block, Request, Sample


class HostRun:
    """One host's part of a run. Only that host's tasks write here."""

    def __init__(self, run_path: Path, name: str) -> None:
        self.name = name
        # An inventory name may be any text.
        safe = quote(name, safe="")
        self.path = run_path / "hosts" / (safe.replace(".", "%2E") if safe.startswith(".") else safe)

    @cached_property
    def environment(self) -> dict[str, Any]:
        return dict(read_json(self.path / "environment.json", {}))

    @cached_property
    def plan(self) -> dict[str, Any]:
        return dict(read_json(self.path / "plan.json", {}))

    @cached_property
    def blocks(self) -> list[Block]:
        """In the order in which they ran."""
        return [Block.load(read_json(path)) for path in sorted(self.path.glob("blocks/[0-9]*.json"))]

    @cached_property
    def samples(self) -> list[Sample]:
        """Those of every attempt."""
        try:
            return [Sample(**record) for record in read_lines(self.path / "samples.jsonl")]
        except (ValueError, TypeError) as error:
            raise FsrigError(f"{self.path / 'samples.jsonl'} is damaged: {error}") from None

    @property
    def counted(self) -> list[Sample]:
        """The samples that statistics may use: a block that was cut short is left out."""
        last = {block.slot: block for block in self.blocks}
        whole = {block.id for block in last.values() if block.outcome in (None, "done")}
        return [sample for sample in self.samples if sample.block in whole]

    @property
    def open_block(self) -> Block | None:
        return self.blocks[-1] if self.blocks and self.blocks[-1].outcome is None else None

    @property
    def finished(self) -> bool:
        return bool(self.plan.get("finished"))

    def raw(self, sample_id: str) -> list[dict[str, Any]]:
        """The `argv`, `stdout` and `stderr` of each of a sample's commands."""
        return list(read_json(self.path / "raw" / f"{sample_id}.json", []))

    def save_environment(self, environment: dict[str, Any]) -> None:
        write_json(self.path / "environment.json", environment)
        self.environment = environment

    def save_plan(self, plan: dict[str, Any], finished: bool = False) -> None:
        self.plan = {**plan, "finished": finished}
        write_json(self.path / "plan.json", self.plan)

    def save_block(self, block: Block) -> None:
        """Add a block, or replace the record of one."""
        ids = [each.id for each in self.blocks]
        index = ids.index(block.id) if block.id in ids else len(ids)
        write_json(self.path / "blocks" / f"{index + 1:06}.json", asdict(block))
        self.blocks[index : index + 1] = [block]

    def add_samples(self, samples: list[Sample], raw: dict[str, list[dict[str, Any]]] | None = None) -> None:
        """Store the samples that are not there yet, their raw output first."""
        known = {sample.id for sample in self.samples}
        new = [sample for sample in samples if sample.id not in known]
        if not new:
            return
        for sample in new:
            if raw and raw.get(sample.id):
                write_json(self.path / "raw" / f"{sample.id}.json", raw[sample.id])
        self.path.mkdir(parents=True, exist_ok=True)
        append_lines(self.path / "samples.jsonl", [asdict(sample) for sample in new])
        self.samples.extend(new)


class Run:
    def __init__(self, path: Path, request: Request, study: Study) -> None:
        self.path, self.request, self.study = path, request, study
        self._hosts = {name: HostRun(path, name) for name in request.hosts}

    @classmethod
    def open(cls, path: str | Path) -> Run:
        path = Path(path)
        try:
            request = read_json(path / "run.json") if path.is_dir() else None
            if request is None:
                raise FsrigError(f"{path} is not a run folder: it has no run.json.")
            if request["format"] > FORMAT:
                raise FsrigError(f"{path} has format {request['format']}, which is too new. Upgrade fsrig.")
            return cls(path, Request(**request), Study.model_validate(read_json(path / "study.json")))
        except (ValueError, TypeError, KeyError) as error:
            raise FsrigError(f"The run folder {path} is damaged: {error}") from None

    @classmethod
    def create(cls, path: Path, request: Request, study: Study) -> Run:
        run = cls(path, request, study)
        run.save()
        return run

    def save(self) -> None:
        write_json(self.path / "study.json", self.study.model_dump(mode="json"))
        write_json(self.path / "run.json", asdict(self.request))

    def host(self, name: str) -> HostRun:
        return self._hosts[name]

    @property
    def hosts(self) -> dict[str, HostRun]:
        """The hosts that got as far as a plan. `request.hosts` names them all."""
        return {name: host for name, host in self._hosts.items() if host.plan}
