"""Which layer of a stack added I/O, from the bytes above and below each layer."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...module_utils.linux.stack_devices import LOG
from ..records.model import Sample
from ..study.axes import Variant
from ..study.select import points
from ..verdicts.cells import Cells

# Less I/O than this in a sample may be metadata alone, and a smaller share than this is no layer's doing.
_LEAST_BYTES, _LEAST_SHARE = 64 * 1024, 0.05
WRITES, READS, COPIES, LOGGED = "writes", "reads", "copies", "log"
_SENTENCES = {
    WRITES: "{layer} wrote {figure} bytes for each byte that it was given",
    READS: "{layer} read {figure} bytes of its own for each byte of I/O that it was given",
    COPIES: "the filesystem wrote {figure} copies of its data",
    LOGGED: "the log's device took {figure} of the bytes written",
}


@dataclass(frozen=True)
class Added:
    """One kind of I/O that a layer added. `low` and `high` are its range over a workload's points."""

    layer: str
    kind: str
    low: float
    high: float

    @property
    def is_more(self) -> bool:
        """Whether it makes the bottom devices move more than the tool and the filesystem asked for."""
        return self.kind != LOGGED and (self.kind != WRITES or self.low > 1 + _LEAST_SHARE)

    @property
    def clause(self) -> str:
        form = {COPIES: "{:.0f}", LOGGED: "{:.0%}"}.get(self.kind, "{:.1f}")
        figure = " to ".join(dict.fromkeys(map(form.format, (self.low, self.high))))
        return _SENTENCES[self.kind].format(layer=self.layer, figure=figure)


def sentence(found: Iterable[Added]) -> str:
    """It starts in lower case, as a layer's name does, and is empty if there is nothing to say."""
    clauses = [it.clause for it in found]
    return f"{'; '.join(clauses)}." if clauses else ""


def traffic(sample: Sample) -> dict[str, float]:
    """The bytes above and below each layer, and the log's, over a sample's phases."""
    return {name: size for name, size in _totals([sample]).items() if "." in name}


def added(by_point: Iterable[Sequence[Sample]]) -> list[Added]:
    """From the samples of one stack, at one point of a workload or at several."""
    figures: dict[tuple[str, str], list[float]] = {}
    for samples in by_point:
        if usable := [it for it in samples if it.status == "ok" and it.phases]:
            counts = {name: total / len(usable) for name, total in _totals(usable).items()}
            for layer, kind, figure in _figures(counts, usable[0].proof.get("copies", 1)):
                figures.setdefault((layer, kind), []).append(figure)
    found = (Added(layer, kind, min(own), max(own)) for (layer, kind), own in figures.items())
    return [it for it in found if it.kind != READS or it.high >= _LEAST_SHARE]


def of_cells(cells: Cells, *workloads: str) -> Iterator[tuple[str, Variant, list[Added]]]:
    """Each workload and variant whose stack has something to say. By default, of all workloads."""
    for workload in workloads or cells.workloads:
        own = list(points(cells.own_axes(workload)))
        for variant in cells.variants(workload):
            if found := added(cells.samples(workload, point | variant) for point in own):
                yield workload, variant, found


def _totals(samples: Iterable[Sample]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for phase in (phase for sample in samples for phase in sample.phases):
        totals.update(phase["counts"])
    return totals


def _figures(counts: Mapping[str, float], copies: int) -> Iterator[tuple[str, str, float]]:
    for layer in (name.partition(".")[0] for name in counts if name.endswith(".upper_read")):
        # A device that counts no I/O, such as a ramdisk, leaves the layer above it without a figure.
        if f"{layer}.lower_read" in counts:
            read, written = counts[f"{layer}.upper_read"], counts[f"{layer}.upper_written"]
            if written >= max(_LEAST_BYTES, _LEAST_SHARE * read):
                yield layer, WRITES, counts[f"{layer}.lower_written"] / written
            if read + written >= _LEAST_BYTES:
                yield layer, READS, max(0, counts[f"{layer}.lower_read"] - read) / (read + written)
    if (written := counts.get("written_bytes", 0)) >= _LEAST_BYTES:
        if copies > 1:
            yield "filesystem", COPIES, copies
        if f"{LOG}.written" in counts:
            yield LOG, LOGGED, counts[f"{LOG}.written"] / written
