"""The fio jobs of a study that the host's fio should check with its parser."""

from ...module_utils.tools.fio import jobfile
from ...module_utils.tools.fio.composition import source_of
from ...module_utils.tools.fio.parser import JobText
from ..study.matrix import TargetCapacity, record_of, settings_of
from ..study.model import Study
from .fio_text import render
from .needs import cores_named


def jobs_to_parse(study: Study) -> list[JobText]:
    """fio parses a line at a time, for the job's engine. So a point that has no new line is left out."""
    jobs: list[JobText] = []
    seen: set[tuple[str, ...]] = set()
    target = TargetCapacity("", cores=cores_named(study) or 1, size=0, memory=0)
    for name, workload in study.workloads.items():
        record = record_of(workload)
        for point, settings in settings_of(workload, target) if workload.tool == "fio" else ():
            file = jobfile.read(source := source_of(record, settings))
            engines = sorted({job.engine for job in file.jobs})
            lines = {(name, *engines, *line) for line in file.lines}
            if not lines <= seen:
                seen |= lines
                at = ", ".join(f"{axis}={value}" for axis, value in point.items())
                about = f'the workload "{name}"' + (f" at {at}" if at else "")
                text = jobfile.bound(render(source), file.variables)
                jobs.append(JobText(about=about, text=text, engines=engines))
    return jobs
