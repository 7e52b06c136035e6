"""A small study with chosen values, for the tests of verdicts, reports and comparisons."""

import json

from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.build import write_report
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.model import Study

from tests.support.synthetic import make_run

# By round. They differ between the filesystems, and are too small to blur a verdict.
WOBBLE = {"xfs": (1.0, 1.004, 0.997, 1.002, 0.995, 1.001), "ext4": (1.003, 0.996, 1.0, 1.001, 1.004, 0.998)}


def small_study(claim=None, workload=None, **study):
    """XFS against ext4 over two sizes and two thread counts. The arguments replace parts of it."""
    metrics = {
        "rate": {"unit": "op/s", "better": "higher"},
        "wait": {"unit": "s", "better": "lower"},
        "extents": {"better": "lower", "mechanism": True},
    }
    parts = {
        "name": "small",
        "title": "A small study",
        "filesystems": {"xfs": {"type": "xfs"}, "ext4": {"type": "ext4"}},
        "workloads": {
            "w": {
                "tool": "command",
                "run": "true",
                "matrix": {"bs": [4096, 65536], "threads": [1, 2]},
                "kinds": {"bs": "size"},
                "metrics": metrics,
                **(workload or {}),
            }
        },
        "claims": {
            "c": {
                "says": "XFS is faster.",
                "workload": "w",
                "metric": "rate",
                "each": ["bs"],
                "compare": {"filesystem": ["xfs", "ext4"]},
                "expect": {"kind": "better"},
                **(claim or {}),
            }
        },
    }
    return Study.model_validate({**parts, **study})


def steady(xfs=1.3, ext4=1.0, then=None):
    """A `measure` with a level for each filesystem. `then` may alter each sample."""

    def measure(sample):
        name = "xfs" if sample.filesystem.startswith("xfs") else "ext4"
        value = {"xfs": xfs, "ext4": ext4}[name] * WOBBLE[name][(sample.round - 1) % 6]
        sample.metrics = {"rate": 100 * value, "wait": value / 100, "extents": 4}
        if then:
            then(sample)

    return measure


def fail(sample, status="failed", reason="It broke."):
    sample.status, sample.reason, sample.metrics = status, reason, {}


def reported(path, study=None, measure=None, anonymous=False, **run):
    """Make a run, report it, and return the entries of claims.json."""
    make_run(path, study or small_study(), measure or steady(), **run)
    return report_again(path, anonymous)


def report_again(path, anonymous=False):
    assert "could not be drawn" not in write_report(path, anonymous)
    return json.loads((path / "claims.json").read_text())["claims"]
