"""A run: its folder, read with the planner's knowledge of what it should hold."""

from __future__ import annotations

import atexit
import shutil
import tempfile
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from ..plan import interim, planner
from ..plan.pool import Pool, PoolSchedule
from ..plan.schedule import Schedule
from ..records import archive, migrate, reading, secrecy
from ..records.decisions import Decision, infer
from ..records.folder import HostFolder, read_run
from ..records.measured import Measured, MeasuredHost
from ..records.model import Block, Plan, Request, Sample, Task, counted
from ..redaction import Secrets
from ..study.model import Study
from ..verdicts import full_length, laws
from .location import Location


class HostRun(HostFolder):
    def __init__(self, run: Run, name: str) -> None:
        super().__init__(run.path, name, migrate.has_checksums(run.request))
        self._run = run

    @property
    def run_path(self) -> Path:
        return self._run.path

    @cached_property
    def plan(self) -> Plan:
        """A pool has one plan, which is stored in its lead host's folder."""
        if self._keeper is not self:
            return self._keeper.plan
        plan = super().plan
        migrate.add_stopping_rule(plan, self._run.request)
        for point in (it for target in plan.get("targets", {}).values() for it in target["points"]):
            migrate.complete(point["settings"], self._run.study, point["workload"], self._run.request)
        return plan

    @cached_property
    def samples(self) -> list[Sample]:
        """Checked against the laws. Their file stays as the runner wrote it."""
        return self._checked(super().samples)

    def add_samples(self, samples: list[Sample], raw: dict[str, list[dict[str, Any]]] | None = None) -> None:
        super().add_samples(samples, raw)
        self._checked(samples)

    def _checked(self, samples: list[Sample]) -> list[Sample]:
        migrate.upgrade_samples(samples, self._run.study, self._run.request)
        for sample in samples:
            laws.apply(self._run.study, sample)
        return samples

    @cached_property
    def blocks(self) -> list[Block]:
        blocks = super().blocks
        for task in (task for block in blocks for task in block.tasks):
            migrate.complete(task.settings, self._run.study, task.workload, self._run.request)
        return blocks

    @property
    def _keeper(self) -> HostRun:
        """The host whose folder has this host's plan and decisions."""
        return self._run.lead if self._run.request.pool else self

    @property
    def _sharing(self) -> list[HostRun]:
        """The hosts that share this host's plan."""
        return self._run.joined if self._run.request.pool else [self]

    def _decisions(self, plan: Plan) -> list[Decision]:
        if (stored := self._keeper.stored_decisions) is not None or not (plan and plan["stop"]["settles"]):
            return stored or []
        run, blocks = self._run, {self.name: self.blocks}
        if migrate.stores_decisions(run.request) and self._keeper.has_measured:
            self._keeper._damage.setdefault("decisions.json", "is missing")
        if run.request.pool:
            blocks = Pool(run.study, plan, {host.name: host.blocks for host in run.joined}, {}).blocks
        return infer(run.study, plan, blocks, run.request.pool)

    def require_records(self) -> None:
        """Refuse a host whose samples cannot be judged."""
        for name, record in (("environment.json", self.environment), ("plan.json", self.plan)):
            if not record and self.has_measured:
                raise reading.Damaged(
                    (self._keeper if name == "plan.json" else self).path / name, "is missing"
                )
        if not migrate.has_checksums(self._run.request):
            self.require_agreement(self._run.study)

    def decide(self) -> Schedule:
        """The schedule, after storing each interim decision that is due. In a pool, hold the pool's lock."""
        schedule = self.schedule()
        if taken := interim.decide(schedule):
            self._keeper.save_decisions([*self._decisions(self.plan), *taken])
            for decision in taken:
                self._run.on_decision(decision)
        return schedule

    def save_plan(self, plan: Plan, finished: bool = False) -> None:
        keeper = self._keeper
        if plan["stop"]["settles"] and keeper.stored_decisions is None:
            # Infer them before any block is added, while the old plan still says whether the run had ended.
            keeper.save_decisions(self._decisions(self.plan or plan))
        if finished and (plan["stop"]["seconds"] or plan["stop"]["settles"]):
            blocks = [block for host in self._sharing for block in host.blocks]
            plan = plan | {"completed": sorted({block.slot for block in blocks if block.outcome == "done"})}
        HostFolder.save_plan(keeper, plan, finished)
        self.plan = keeper.plan

    @property
    def counted(self) -> list[Sample]:
        if not self._run.request.pool:
            return super().counted
        pool = self._run.pool()
        return counted(pool.blocks.get(self.name, []), pool.samples.get(self.name, []))

    @property
    def shared(self) -> list[Sample]:
        """The counted samples of all the hosts that share its plan."""
        if not self._run.request.pool:
            return self.counted
        pool = self._run.pool()
        return [it for name in pool.blocks for it in counted(pool.blocks[name], pool.samples[name])]

    @property
    def finished(self) -> bool:
        """Whether the plan was carried out, and every sample of it is still there."""
        return bool(self.plan.get("finished")) and not self.lacking

    @property
    def lacking(self) -> int:
        """How many samples of a finished plan are missing."""
        if not self.plan.get("finished"):
            return 0
        if self._keeper is not self:
            return self._run.pool_lacking
        return planner.lacking(self.schedule())

    @property
    def reached(self) -> int:
        """The last round that has begun."""
        return max((block.round for host in self._sharing for block in host.blocks), default=0)

    def schedule(self) -> Schedule:
        run, request, decisions = self._run, self._run.request, self._decisions(self.plan)
        if request.pool:
            return PoolSchedule(run.study, request, self.plan, run.pool(), self.name, decisions)
        return Schedule(run.study, request, self.plan, self.blocks, self.samples, decisions)

    def damage(self, checks_output: bool = True) -> list[str]:
        """The damaged files, and a last sentence on missing samples."""
        lacking = self.lacking  # first, since it may find decisions.json missing
        said = f"The run is lacking {lacking} of its planned samples. Resume it to measure them."
        return super().damage(checks_output) + [said] * bool(lacking)


class Run:
    def __init__(
        self, place: Path | Location, request: Request, study: Study, damage: Sequence[str] = ()
    ) -> None:
        self._location = place if isinstance(place, Location) else Location(place)
        self.request, self.study = request, study
        self.damage = damage  # of the run's own files; each host has its own
        self._hosts = {name: HostRun(self, name) for name in request.hosts}
        self._pool: tuple[object, Pool] | None = None
        self.on_decision: Callable[[Decision], None] = lambda _: None

    @property
    def path(self) -> Path:
        return self._location.path

    @classmethod
    def open(cls, path: str | Path) -> Run:
        """An archive is read from a copy that lasts as long as this process."""
        path = Path(path)
        if archive.is_archive(path):
            temp = tempfile.mkdtemp(prefix="fsrig-")
            atexit.register(shutil.rmtree, temp, ignore_errors=True)
            path = archive.unpack(path, Path(temp))
        run = cls(path, *read_run(path))
        for host in run._hosts.values():
            host.require_records()
        return run

    def reread(self) -> Run:
        """The run with what other hosts have added since it was read."""
        run = Run(self._location, self.request, self.study, self.damage)
        run.on_decision = self.on_decision
        return run

    @property
    def joined(self) -> list[HostRun]:
        return [host for host in self._hosts.values() if host.environment or host.blocks]

    @property
    def lead(self) -> HostRun:
        """A pool's lead: the host that planned first. The other hosts must match it."""
        planned = (host for host in self._hosts.values() if (host.path / "plan.json").exists())
        return next(planned, None) or next(iter(self.joined or self._hosts.values()))

    @cached_property
    def pool_lacking(self) -> int:
        return self.lead.lacking

    def pool(self) -> Pool:
        """Cached until this process adds to the run."""
        hosts = self.joined
        state = [(len(it.samples), len(it.blocks), id(it.blocks[-1]) if it.blocks else 0) for it in hosts]
        if self._pool is None or self._pool[0] != state:
            blocks, samples = {it.name: it.blocks for it in hosts}, {it.name: it.samples for it in hosts}
            self._pool = state, Pool(self.study, self.lead.plan, blocks, samples)
        return self._pool[1]

    def host(self, name: str) -> HostRun:
        return self._hosts[name]

    @property
    def hosts(self) -> dict[str, HostRun]:
        """The hosts that got as far as a plan. `request.hosts` names them all."""
        return {
            name: host
            for name, host in self._hosts.items()
            if host.plan and (host.environment or not self.request.pool)
        }

    @cached_property
    def secrets(self) -> Secrets:
        return secrecy.secrets_of(self.study, list(self._hosts.values()))

    def measured(self, checks_output: bool = True) -> Measured:
        """What every report and comparison is made from. It has no secrets."""
        return secrecy.without(self.secrets, self.with_secrets(checks_output))

    def with_secrets(self, checks_output: bool = True) -> Measured:
        hosts = [
            MeasuredHost(
                host.name,
                host.environment,
                host.plan,
                host.blocks,
                host.samples,
                full_length.usable(host.plan, decisions, host.counted),
                host.finished,
                [*self.damage, *host.damage(checks_output)],
                host.details,
                host.config,
                decisions,
                host.preconditioning,
            )
            for host in self._hosts.values()
            for decisions in [host._decisions(host.plan)]
        ]
        return Measured(self.path, self.request, self.study, hosts)


def as_sample(block: Block, task: Task, **measured: Any) -> Sample:
    where = (block.id, block.target, block.round, block.attempt, block.variant)
    return Sample(task.id, *where, task.workload, task.point, **measured)


def add_unmeasured(host: HostRun, block: Block, tasks: list[Task], status: str, reason: str) -> None:
    booted = host.environment.get("kernels", {}).get(block.kernel_name, host.environment)
    kernel = booted.get("kernel", "")
    host.add_samples([as_sample(block, task, status=status, reason=reason, kernel=kernel) for task in tasks])
