"""Which host of a pool takes each round, and which round comes next. See docs/how-to/long-runs.md."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from ..records.decisions import Decision
from ..records.model import Block, Plan, Request, Sample
from ..study.model import Study
from . import order
from .order import PlannedBlock
from .pace import LONGEST_PAUSE, wall_seconds
from .schedule import TIME_MARGIN, Schedule

# The first of the targets that share the round, and the round's number.
Round = tuple[str, int]
# A host waits for an interim decision for at most this share of its next block's time.
_WAIT_SHARE = 0.1
WAIT_STEP = 5.0


class Pool:
    """The host with the latest attempt in a round owns it. Other hosts' blocks in it do not count."""

    def __init__(
        self,
        study: Study,
        plan: Plan,
        blocks: Mapping[str, Sequence[Block]],
        samples: Mapping[str, Sequence[Sample]],
    ) -> None:
        self._group_of = order.first_of_group(study, sorted(plan.get("targets", {})))
        self.tried = blocks
        # By round and host, the latest attempt.
        self._attempts: dict[Round, dict[str, int]] = defaultdict(dict)
        for host, own in blocks.items():
            for block in sorted(own, key=lambda it: it.attempt):
                self._attempts[self.round_of(block)][host] = block.attempt
        self.owners = {key: max(hosts, key=hosts.__getitem__) for key, hosts in self._attempts.items()}
        self.blocks = {
            host: [block for block in own if block.attempt > self.rival_attempt(host, block)]
            for host, own in blocks.items()
        }
        self.samples: dict[str, list[Sample]] = {}
        for host, taken in samples.items():
            ids = {block.id for block in self.blocks[host]}
            self.samples[host] = [sample for sample in taken if sample.block in ids]
            for sample in taken:
                sample.host = host

    def round_of(self, block: Block | PlannedBlock) -> Round:
        return self._group_of.get(block.target, block.target), block.round

    def rival_attempt(self, host: str, block: Block | PlannedBlock) -> int:
        """The latest attempt that another host has made in the block's round."""
        attempts = self._attempts.get(self.round_of(block), {})
        return max((attempt for name, attempt in attempts.items() if name != host), default=0)


class PoolSchedule(Schedule):
    """The whole pool's blocks, and the part of them that falls to one host."""

    def __init__(
        self,
        study: Study,
        request: Request,
        plan: Plan,
        pool: Pool,
        host: str,
        decisions: Iterable[Decision] = (),
    ) -> None:
        self._pool, self._host = pool, host
        # Put this host's blocks last, because only the last block's disturbed samples are retaken.
        hosts = sorted(pool.blocks, key=lambda name: name == host)
        blocks = [block for name in hosts for block in pool.blocks[name]]
        samples = [it for name in hosts for it in pool.samples[name]]
        self.is_working: Callable[[str], bool] = lambda _: True
        super().__init__(study, request, plan, blocks, samples, decisions)

    @cached_property
    def walls(self) -> list[tuple[Block, float]]:
        return [wall for own in self._pool.tried.values() for wall in wall_seconds(own)]

    @cached_property
    def spent(self) -> float:
        """The wall time during which at least one host was measuring."""
        total, until = 0.0, -math.inf
        for start, end in sorted((it.started or 0, it.ended or 0) for it, _ in self.walls):
            total += max(0, end - (until if start - until < LONGEST_PAUSE else start))
            until = max(until, end)
        return total

    @property
    def parallel_rounds(self) -> int:
        return len(self.request.hosts)

    def planned_blocks(self) -> Iterator[PlannedBlock]:
        """A round that nobody has begun is planned for the host that will be free first."""
        groups = order.interleaved(self.study, list(self.parts))
        busy = dict.fromkeys(self.request.hosts, self.spent)
        begun = max((number for _, number in self._pool.owners), default=0)
        for number, group in enumerate(groups, 1):
            until = self._allowance() * number / len(groups)
            for blocks in self.rounds(group):
                waiting = [planned for planned in blocks if not self.is_done(planned)]
                owner = self._pool.owners.get(self._pool.round_of(blocks[0]))
                host = owner or min(busy, key=busy.__getitem__)
                needed = sum(TIME_MARGIN * self.pace.block(it, cautious=True) for it in waiting)
                fits = busy[host] + needed <= until or not self._is_timed(blocks[0].round)
                if self._completed is not None:
                    fits = any(planned.id in self._completed for planned in blocks)
                # Always finish a round that has begun: half a round compares nothing.
                if owner or fits:
                    busy[host] = busy.get(host, self.spent) + sum(map(self.pace.block, waiting))
                    yield from blocks
                elif blocks[0].round > begun and self._completed is None:
                    break

    def next_planned(self) -> PlannedBlock | None:
        """The rest of this host's own round, or else the first round that no working host has."""
        rounds: dict[Round, list[PlannedBlock]] = defaultdict(list)
        for planned in self.planned_blocks():
            rounds[self._pool.round_of(planned)].append(planned)
        owed = {key: list(self._owing(blocks)) for key, blocks in rounds.items()}
        owners = {key: self._pool.owners.get(key) for key, blocks in owed.items() if blocks}
        if own := next((key for key, owner in owners.items() if owner == self._host), None):
            return owed[own][0]
        for key, owner in owners.items():
            needed = sum(TIME_MARGIN * self.pace.block(it, cautious=True) for it in rounds[key])
            fits = self.spent + needed <= self._allowance() or not self._is_timed(key[1])
            if not owner or (not self.is_working(owner) and fits):
                return rounds[key][0]
        return None

    def decision_wait(self) -> float:
        """How long this host should wait before a new round, for an interim decision that is imminent.

        Similar hosts end their rounds together, and all but the last would measure what it settles.
        """
        settles, mine = self.stop["settles"], self.next_planned()
        if not mine or not settles or mine.round <= settles:
            return 0
        owing = list(self._owing(self.planned_blocks()))
        first, owners = self._pool.round_of(owing[0]), self._pool.owners
        if self._pool.round_of(mine) in owners or first not in owners or not self.is_working(owners[first]):
            return 0
        theirs, own = self._pool.tried[owners[first]][-1], self._pool.tried.get(self._host)
        left = sum(self.pace.block(it) for it in owing if self._pool.round_of(it) == first)
        due, most = (theirs.ended or theirs.started or 0) + left, _WAIT_SHARE * self.pace.block(mine)
        return most if own and due <= (own[-1].ended or 0) + most else 0

    def waits_for(self) -> set[str]:
        """The other working hosts whose rounds are incomplete."""
        owing = self._owing(self.planned_blocks())
        owners = {self._pool.owners.get(self._pool.round_of(planned)) for planned in owing}
        return {name for name in owners if name and name != self._host and self.is_working(name)}

    def attempt_at(self, planned: PlannedBlock) -> int:
        """A host that takes over a round numbers its attempts above those of every other host."""
        own = (it.attempt for it in self._pool.tried.get(self._host, ()) if it.slot == planned.id)
        return max(self._pool.rival_attempt(self._host, planned), *own, 0) + 1
