"""What the control node knows of fio's metrics: their names, and where an old run's meant something else."""

from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.fio.adapter import Fio
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records import migrate
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study

from tests.support.studies import PaperRun, load, target

STUDY = """
filesystems: [xfs, ext4]
workloads:
  w:
    tool: fio
    job: |
      [global]
      size=1m
      [{section}] ; a comment
      [other]
claims:
  c: {{says: Same, metric: "{section}.read_latency_p99", compare: {{filesystem: [xfs, ext4]}}, expect: same}}
figures:
  - {{title: Scans, workload: w, x: filesystem, metric: "{section}.bandwidth"}}
"""
TIMED = "[global]\ntime_based\nruntime=5\n"


@pytest.mark.parametrize("section", ["scan", "4k-Random_Read", "seq read, 1.5 MiB", "data/db"])
def test_claims_and_figures_name_a_section_as_it_is_written(tmp_path, section):
    study = load(tmp_path, STUDY.format(section=section))
    assert study.claims["c"].metric == f"{section}.read_latency_p99"
    assert study.figures[0].metrics == [f"{section}.bandwidth"]
    assert "global.bandwidth" not in study.workloads["w"].metrics


def test_a_metadata_engines_first_metric_is_its_operations():
    assert next(iter(Fio.metrics_of({"options": {"ioengine": "filestat"}}))) == "iops"
    assert next(iter(Fio.metrics_of({"job": "[a]\nioengine=filestat\n[b]\nioengine=psync"}))) == "bandwidth"


@pytest.mark.parametrize(
    ("job", "reason"),
    [
        ("[a]\nrw=randrw\nnumjobs=4", ""),
        ("[a]\n[b]\nstonewall", ""),
        ("[a]\nrw=write\nverify=md5\ndo_verify=0", ""),
        ("[a]\nverify=md5", ""),
        ("[global]\nstartdelay=3\n[a]\n[b]", ""),
        ("[a]\n[b]\nrw=write\nstats=0", ""),
        (TIMED + "ramp_time=1\n[a]\n[b]\nrw=write", ""),
        (TIMED + "[a]\n[b]\nrw=write\nruntime=2", "read_bandwidth"),
        (TIMED + "[a]\n[b]\nrw=write\nstonewall", "read_bandwidth"),
        ("[a]\n[b]\nrw=write", "read_bandwidth"),
        ("[a]\nrw=write\nverify=md5", "verify"),
        ("[a]\n[b]\nstartdelay=2", "different times"),
        ("[a]\nnumjobs=2\nstartdelay=1-5", "different times"),
        ("[a]\nramp_time=2", "ramp"),
        ("[a]\nioengine=filecreate", "metadata"),
        ("[a]\n[b]\ngtod_reduce=1", "latencies"),
    ],
)
def test_an_old_run_is_corrected_only_where_a_figure_changed_its_meaning(job, reason):
    said = migrate.correction({"tool": "fio", "job": job}, {}, "xfs").partition("In fio's figures")[2]
    assert reason in said
    assert bool(said) == bool(reason)


@pytest.mark.parametrize("name", ["pmem-fio", "dax-msync"])
def test_the_shipped_studies_figures_mean_what_they_did(name):
    study = load_study(Path(__file__).parents[2] / f"studies/{name}.yml")
    block = PaperRun(study, {"t": {**target(size=2**40, backing="pmem"), "dax": True}}).step()
    tasks = [task for task in block.tasks if study.workloads[task.workload].tool == "fio"]
    assert tasks
    for task in tasks:
        assert migrate.correction(vars(study.workloads[task.workload]), task.settings, "xfs") == ""
