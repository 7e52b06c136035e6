"""samples.csv and claims.json: the files that other programs read."""

import json
import math
from collections.abc import Iterator

from ..analysis.ranking import Ranking
from ..causes import layers
from ..causes.why import Why
from ..records.measured import Measured
from ..records.model import Sample
from ..study.model import Study
from ..study.workloads import AFTER_AXES, BEFORE_AXES
from ..verdicts.groups import Group, value_of
from .summary import Summary

CLAIMS_FORMAT = 1


def sample_rows(run: Measured) -> Iterator[list[object]]:
    axes = list(dict.fromkeys(axis for workload in run.study.workloads.values() for axis in workload.matrix))
    others = [axis.name for axis in run.study.axes[1:]]
    # A study may have an axis called run or flags, which then keeps its column's name.
    added = ["run", "flags", *(f"{axis}_name" for axis in others)]
    added = [f"fsrig.{name}" if name in map(str.lower, axes) else name for name in added]
    yield [_cell(name) for name in (*BEFORE_AXES, *axes, *AFTER_AXES, *added)]
    for host in run.hosts:
        counted = {sample.id for sample in host.counted}
        for s in host.samples:
            start = (host.name, s.target, s.kernel, s.round, s.attempt, s.id, s.filesystem, s.workload)
            cells = [_cell(value) for value in (*start, *map(s.point.get, axes))]
            last = [_cell(value) for value in (s.id in counted, run.request.name, " ".join(sorted(s.flags)))]
            last += [_cell(s.variant.get(axis, "")) for axis in others]
            yield from ([*cells, *row, *last] for row in _metrics(run.study, s))


def claims_json(summary: Summary) -> str:
    claims = [
        {
            "id": finding.id,
            "host": finding.host,
            "target": finding.target,
            "verdict": finding.result.verdict,
            "reason": finding.reason,
            "says": finding.claim.says,
            "published": finding.claim.published,
            "emulation": finding.notice,
            "remarks": finding.remarks,
            "since": finding.claim.since,
            "why": finding.why and _why(finding.why),
            "confidence": finding.result.confidence,
            "more_rounds": finding.result.more_rounds,
            "groups": [_group(group) for group in finding.result.groups],
        }
        for finding in summary.findings
    ]
    rankings = [_ranking(ranking) for ranking in summary.rankings]
    document = {"format": CLAIMS_FORMAT, "summary": summary.outcome, "claims": claims, "rankings": rankings}
    document["gaps"] = [
        {"host": place.host.name, "target": place.name, "of": subject, **_why(why)}
        for place, subject, why in summary.gaps
    ]
    document["layers"] = [
        {"host": place.host.name, "target": place.name, "workload": workload, "variant": variant.name}
        | vars(added)
        | {"says": layers.sentence([added])}
        for place in summary.places
        for workload, variant, found in layers.of_cells(place.cells)
        for added in found
    ]
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def finite(**numbers: float | None) -> dict[str, float | None]:
    """JSON has no infinity."""
    return {name: None if value is None or math.isinf(value) else value for name, value in numbers.items()}


def _why(why: Why) -> dict[str, object]:
    return {
        "says": " ".join([why.lead, *why.sentences]),
        "slower": next(iter(why.names), None),
        "causes": [{"kind": cause.kind, "says": cause.sentence} for cause in why.causes],
        "samples": [counters.sample.id for counters in why.typical],
    }


def _group(group: Group) -> dict[str, object]:
    by_host = (
        {name: it.centre for name, it in group.host_variance.by_host.items()} if group.host_variance else {}
    )
    numbers = finite(ratio=group.ratio, low=group.low, high=group.high)
    return {
        "where": group.where,
        "sides": group.sides,
        **numbers,
        "rounds": group.rounds,
        "verdict": group.verdict,
        **({"hosts": by_host, "dissenter": group.outlier or None} if by_host else {}),
    }


def _ranking(ranking: Ranking) -> dict[str, object]:
    keys = ("workload", "metric", "unit", "better", "where", "points", "rounds", "confidence", "remarks")
    return {
        "host": ranking.place.host.name,
        "target": ranking.place.name,
        **{key: getattr(ranking, key) for key in keys},
        "emulation": ranking.notice,
        "standings": [
            {"name": it.name, "ranks": it.ranks, "ahead_of": it.ahead_of}
            | finite(value=it.level, ratio=it.ratio, low=it.low, high=it.high)
            for it in ranking.standings
        ],
    }


def _metrics(study: Study, sample: Sample) -> Iterator[tuple[object, ...]]:
    """A sample without values still has its rows, so that the gap can be seen."""
    known = study.workloads[sample.workload].metrics
    for name in (sample.metrics if sample.status == "ok" else known) or [""]:
        value = value_of(sample, name)
        if sample.status == "ok" and sample.absent(name):
            continue
        status = "too-fast" if sample.status == "ok" and value is None else sample.status
        yield _cell(name), value, _cell(known[name].unit if name in known else ""), status
    if sample.status == "ok":
        yield from ((name, size, "B", "ok") for name, size in layers.traffic(sample).items())


def _cell(value: object) -> object:
    """A leading apostrophe stops a spreadsheet from taking text for a formula."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and (
        value.lstrip().startswith(("=", "+", "-", "@")) or value[:1] in ("\t", "\r")
    ):
        return f"'{value}"
    return value
