"""A run in memory. Unlike the folder's own reader, it can be copied with names left out."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..runs.folder import Run
from ..runs.records import Block, Request, Sample
from ..study.model import Study


@dataclass
class Host:
    name: str
    environment: dict[str, Any]
    plan: dict[str, Any]
    blocks: list[Block]
    samples: list[Sample]
    counted: list[Sample]
    finished: bool


@dataclass
class Measured:
    path: Path
    request: Request
    study: Study
    hosts: list[Host]

    @classmethod
    def read(cls, path: str | Path) -> Measured:
        run = Run.open(Path(path))
        hosts = [
            Host(
                host.name,
                host.environment,
                host.plan,
                host.blocks,
                host.samples,
                host.counted,
                host.finished,
            )
            for host in map(run.host, run.request.hosts)
        ]
        return cls(run.path, run.request, run.study, hosts)
