"""From samples to a claim's groups: paired within a round, with every gap accounted for."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from ...module_utils.words import count
from ..records.model import Sample
from ..stats import intervals
from ..stats.between_hosts import HostVariance, host_variance
from ..stats.intervals import Mean
from ..study.model import Claim, Value
from .scope import Scope

Key = tuple[Value, ...]
# For one point: round -> the sample of each side.
Rounds = dict[int, list[Sample | None]]


@dataclass
class Group:
    """One combination of a claim's `each`. For a claim about a value, `ratio` is that value."""

    where: dict[str, Value]
    sides: tuple[Value, ...] = ()  # the compared values, or the names of two combinations
    linked: bool = False  # neighbouring rounds may share a boot
    points: list[dict[str, Value]] = field(default_factory=list)
    # By round, then by point: the value of each side.
    values: list[list[tuple[float, ...]]] = field(default_factory=list)
    # Points that were tried, but have a value on every side in too few rounds to be used.
    gaps: list[dict[str, Value]] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    hosts: list[str] = field(default_factory=list)  # by round, in a pool
    host_variance: HostVariance | None = None
    outlier: str = ""  # a host that disagrees with the rest
    absent: str = ""  # why a sample lacks the metric, where its tool has said so
    mean: Mean | None = None
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    confidence: float = 0.95  # of the interval from `low` to `high`
    verdict: str = "inconclusive"
    # For each axis of the claim's `throughout`, the same rounds split by the value of that axis.
    parts: dict[str, list["Group"]] = field(default_factory=dict)
    broken_at: "Group | None" = None  # a part that contradicts the claim, or keeps it from holding
    disturbed: tuple[int, str] | None = None  # the side whose disturbance may explain it, and what was seen

    @property
    def rounds(self) -> int:
        return len(self.values)

    @property
    def key(self) -> tuple[object, ...]:
        return (*self.where.values(), *self.sides)

    @property
    def lacks_values(self) -> bool:
        return bool(self.gaps or self.absent or not self.mean)

    def average(self) -> None:
        self.mean = mean_of(self.values, self.linked)
        if len(set(self.hosts)) > 1:
            rounds = list(zip(self.hosts, self.values, strict=True))
            by_host = {
                name: mean_of([it for host, it in rounds if host == name]) for name in sorted({*self.hosts})
            }
            self.host_variance = host_variance(self.mean, by_host)
            self.mean = self.host_variance.widened if self.host_variance else self.mean

    def levels(self) -> list[float]:
        """The mean of each side, in the metric's unit."""
        return [
            intervals.level([[sides[index] for sides in points] for points in self.values]).centre
            for index in range(len(self.sides))
        ]

    def measure(self, confidence: float, most: float = math.inf) -> None:
        """`most` is the highest value that the metric can have."""
        if self.mean:
            self.ratio, self.confidence = self.mean.centre, confidence
            self.low, self.high = self.mean.interval(confidence) or (None, None)
            self.high = self.high and min(self.high, most)


def value_of(sample: Sample | None, metric: str) -> float | None:
    """Only an ok sample has a value."""
    if sample is None or sample.status != "ok" or sample.absent(metric):
        return None
    value = sample.metrics.get(metric)
    return value if value is not None and math.isfinite(value) else None


def why_absent(samples: Iterable[Sample], metric: str) -> str:
    return next((why for it in samples if it.status == "ok" and (why := it.absent(metric))), "")


def by_side(samples: Iterable[Sample], scope: Scope | None) -> list[list[Sample]]:
    """The ok samples of each side. A claim about a value has one side."""
    samples = list({id(sample): sample for sample in samples if sample.status == "ok"}.values())
    if not scope or not scope.axes:
        return [samples]
    found = [scope.side_at(scope.point_of(it)) for it in samples]
    return [[it for it, own in zip(samples, found, strict=True) if own == side] for side in scope.sides]


def flags_of(samples: Iterable[Sample]) -> list[str]:
    """A sentence for each flag that these samples carry."""
    measured = [sample for sample in samples if sample.status == "ok"]
    return [
        f'Flagged "{flag}" in {sum(flag in it.flags for it in measured)} '
        f"of {count(len(measured), 'sample')}. {flag_example(flag, measured)}"
        for flag in sorted({flag for sample in measured for flag in sample.flags})
    ]


def flag_example(flag: str, samples: Iterable[Sample]) -> str:
    """What the first sample with this flag says. It is called an example if other samples say otherwise."""
    first, *others = dict.fromkeys(it.flags[flag] for it in samples if flag in it.flags)
    return f"{'Example: ' * bool(others)}{first[:300]}"


def mean_of(values: list[list[tuple[float, ...]]], linked: bool = False) -> Mean | None:
    """The ratio where there are two sides, and the level where there is one."""
    if not values:
        return None
    if len(values[0][0]) == 2:
        return intervals.paired(values, linked)
    return intervals.level([[sides[0] for sides in points] for points in values], linked)


def gather(claim: Claim, scope: Scope, samples: Sequence[Sample]) -> list[Group]:
    """Every group that the claim is about, also those with no samples. Each rival has groups of its own."""
    if not scope.axes:
        return side_by_side(claim, scope, samples)
    rivals = list(scope.sides[1:])
    return [
        group
        for rival in rivals + scope.absent.get(scope.axes[0], [])
        for group in side_by_side(
            claim, replace(scope, sides=scope.pair(rival)), samples if rival in rivals else []
        )
    ]


def side_by_side(claim: Claim, scope: Scope, samples: Iterable[Sample]) -> list[Group]:
    """A group for each combination of `each`, with the values of all the scope's sides."""
    names = list(scope.kept)
    each = [name for name in claim.each if name in scope.kept]
    positions = [names.index(name) for name in each]
    members: dict[Key, dict[Key, Rounds]] = defaultdict(dict)
    for key, by_round in _by_point(claim, scope, samples).items():
        if not scope.excluded or scope.can_run(dict(zip(names, key, strict=True))):
            members[tuple(key[position] for position in positions)][key] = by_round
    return [
        _group(
            Group(dict(zip(each, key, strict=True)), scope.sides, scope.linked), names, members[key], claim
        )
        for key in itertools.product(*(scope.kept[name] + scope.absent.get(name, []) for name in each))
        if scope.can_run(dict(zip(each, key, strict=True)))
    ]


def _by_point(claim: Claim, scope: Scope, samples: Iterable[Sample]) -> dict[Key, Rounds]:
    allowed = [set(values) for values in scope.kept.values()]
    side_of: dict[Value | None, int] = {side: index for index, side in enumerate(scope.sides)}
    width = len(scope.sides) or 1
    found: dict[Key, Rounds] = defaultdict(dict)
    for sample in samples:
        if sample.workload != claim.workload:
            continue
        point = scope.point_of(sample)
        side = side_of.get(scope.side_at(point)) if scope.axes else 0
        key = tuple([point[name] for name in scope.kept])
        if side is not None and all(map(set.__contains__, allowed, key)):
            found[key].setdefault(sample.round, [None] * width)[side] = sample
    return found


def _group(group: Group, names: list[str], members: dict[Key, Rounds], claim: Claim) -> Group:
    """Keep the points that most rounds have, then the rounds that have all of those points.

    So each round averages the same points, and a failure cannot pass for a change in the ratio.
    """
    metric = claim.metric
    measured: dict[Key, dict[int, tuple[float, ...]]] = {}
    for key, by_round in members.items():
        measured[key] = {}
        for number, sides in by_round.items():
            group.samples += [sample for sample in sides if sample]
            values = tuple([value for sample in sides if (value := value_of(sample, metric)) is not None])
            if len(values) == len(sides):
                measured[key][number] = values
    most = max(map(len, measured.values()), default=0)
    usable = []
    for key, rounds in measured.items():
        is_usable = 2 * len(rounds) > most
        (group.points if is_usable else group.gaps).append(dict(zip(names, key, strict=True)))
        if is_usable:
            usable.append(rounds)
    if usable:
        hosts = {sample.round: sample.host for sample in group.samples}
        # Sort so that rounds which may share a boot are adjacent.
        whole = sorted(set(usable[0]).intersection(*usable), key=lambda number: (hosts[number], number))
        group.hosts = [hosts[number] for number in whole]
        group.values = [[rounds[number] for rounds in usable] for number in whole]
    group.absent = why_absent(group.samples, metric)
    group.average()
    if group.mean:
        split = {axis: _split(group, axis) for axis in claim.throughout if axis in names}
        group.parts = {axis: parts for axis, parts in split.items() if len(parts) > 1}
    return group


def _split(group: Group, axis: str) -> list[Group]:
    columns = defaultdict(list)
    for index, point in enumerate(group.points):
        columns[point[axis]].append(index)
    parts = []
    for value, indexes in columns.items():
        values = [[points[index] for index in indexes] for points in group.values]
        parts.append(
            Group(group.where | {axis: value}, group.sides, group.linked, values=values, hosts=group.hosts)
        )
        parts[-1].average()
    return parts
