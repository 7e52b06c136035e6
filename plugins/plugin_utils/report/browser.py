"""Every sample, packed for the page's script to show on demand.

Samples repeat one another almost line for line, so each line is stored once and referred to by number.
"""

from ..analysis.machine import as_text
from ..records.measured import Measured
from ..records.model import Sample
from ..study.model import Study
from ..verdicts import wording
from ..verdicts.groups import value_of
from .rendering import printable
from .shell import scripts


def packed(run: Measured) -> dict[str, object]:
    """A row is [its columns, its details, its script], each a list of positions in `lines`."""
    lines: dict[str, int] = {}
    rows = []
    for host in run.hosts:
        counted = {sample.id for sample in host.counted}
        for sample, script in zip(host.samples, scripts(host.blocks, host.samples), strict=True):
            columns = [
                f"{host.name} / {sample.target}",
                sample.id,
                sample.variant.name,
                f"{sample.workload} {wording.point_label(run.study, sample.workload, sample.point)}",
                sample.status + ("" if sample.id in counted else " (not counted)"),
            ]
            parts = columns, _details(run.study, sample), script.split("\n")
            rows.append([[lines.setdefault(line, len(lines)) for line in part] for part in parts])
    return {"lines": [printable(line) for line in lines], "rows": rows}


def _details(study: Study, sample: Sample) -> list[str]:
    known = study.workloads[sample.workload].metrics
    details = [f"cause: {sample.reason}"] if sample.reason else []
    for name in sample.metrics:
        value, unit = value_of(sample, name), known[name].unit if name in known else ""
        details.append(f"{name}: {'no value' if value is None else wording.amount(value, unit)}")
    details += [f"flag {name}: {sentence}" for name, sentence in sample.flags.items()]
    return details + [f"proof {name}: {as_text(value)}" for name, value in sample.proof.items()]
