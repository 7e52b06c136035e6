"""Finding fio's JSON report in its output, and the failures that it hides."""

from __future__ import annotations

import json
import os
import re
from typing import Any, Mapping

from ...sample.children import ending
from ..base import SampleError, Skipped

# A job or group in fio's JSON, whose keys vary with fio's version and options.
Entry = Mapping[str, Any]


def messages(stdout: str, stderr: str) -> str:
    """What fio printed before its report, and to standard error, with each line once."""
    lines = (stderr + "\n" + re.split(r"(?m)^\{", stdout, maxsplit=1)[0]).splitlines()
    return " ".join(dict.fromkeys(filter(None, map(str.strip, lines))))[:600]


def entries(stdout: str, stderr: str = "", exit_code: int = 0) -> list[Entry]:
    """The jobs, or groups of jobs, of a run that succeeded. One that failed prints JSON too."""
    start = re.search(r"^\{", stdout, re.MULTILINE)
    said = messages(stdout, stderr) or "It said nothing."
    if re.search(r"engine \S+ not loadable|kernel doesn't support io_uring", said):
        raise Skipped(f"This fio or kernel lacks the engine: {said}")
    if exit_code:
        raise SampleError(f"fio ended with {ending(exit_code)}: {said}")
    try:
        jobs: list[Entry] = json.JSONDecoder().raw_decode(stdout, start.start() if start else 0)[0]["jobs"]
    except (ValueError, KeyError, TypeError):
        raise SampleError(f"fio's report is missing or cut short. {said}") from None
    if re.search(r"terminating on signal|got signal=", stdout + stderr):
        raise SampleError(f"fio was stopped by a signal: {said}")
    # fio leaves an empty entry, with no name, for each job with stats=0.
    jobs = [job for job in jobs if "jobname" in job]
    for job in jobs:
        if error := job["error"] or (job.get("total_err") and job["first_error"]):
            raise SampleError(
                f"fio's job {job['jobname']} failed with error {error} ({os.strerror(error)}). {said}"
            )
        if not any(job[name]["total_ios"] for name in ("read", "write", "trim", "mixed") if name in job):
            raise SampleError(f"fio's job {job['jobname']} did no I/O. {said}")
    if not jobs:
        raise SampleError(f"fio reported no job. At least one must be without stats=0. {said}")
    return jobs
