"""A run in memory. Nothing here knows its folder, so that an anonymous copy can be made of it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ...module_utils.records import Details, Environment
from ...module_utils.safety.state import Preconditioned
from ..study.model import Study
from .decisions import Decision
from .model import Block, Plan, Request, Sample

POOL = "pool"


@dataclass
class MeasuredHost:
    name: str
    environment: Environment  # empty for a host that was never reached
    plan: Plan
    blocks: list[Block]
    samples: list[Sample]
    counted: list[Sample]
    finished: bool
    damage: list[str] = field(default_factory=list)
    # Read on demand, by a sample's id and by a kernel's name.
    details: Callable[[str], Details] = lambda _: {}
    config: Callable[[str], str] = lambda _: ""
    decisions: list[Decision] = field(default_factory=list)
    preconditioning: dict[str, list[Preconditioned]] = field(default_factory=dict)


@dataclass
class Measured:
    path: Path
    request: Request
    study: Study
    hosts: list[MeasuredHost]

    @cached_property
    def judged(self) -> list[MeasuredHost]:
        """The hosts that get verdicts. A pool is merged into one host."""
        joined = [host for host in self.hosts if host.environment.get("targets")]
        if not self.request.pool or not joined:
            return self.hosts
        samples = {id(it): replace(it, host=host.name) for host in joined for it in host.samples}
        holders = {it.id: host for host in joined for it in host.samples}
        pool = replace(
            joined[0],
            name=POOL,
            preconditioning={},
            blocks=[block for host in joined for block in host.blocks],
            samples=list(samples.values()),
            counted=[samples[id(it)] for host in joined for it in host.counted],
            damage=list(dict.fromkeys(line for host in self.hosts for line in host.damage)),
            details=lambda sample: holders[sample].details(sample),
        )
        return [pool]
