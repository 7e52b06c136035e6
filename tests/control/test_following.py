"""Sizes and counts that follow the host. The expected values are those of lkp-tests' own arithmetic."""

from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.fio.composition import compose
from ansible_collections.fsrig.testbed.plugins.module_utils.units import GIB, KIB, MIB
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.points import check_on, points_on
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.matrix import TargetCapacity, record_of
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.model import Study
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts.scope import scope_of

from tests.support.studies import load


def study_of(folder, workload, rest="", **options):
    return load(folder, f"filesystems: [xfs]\nworkloads:\n  w: {{{workload}}}\n{rest}", **options)


def settings(study, cores, *names):
    """As a resumed run has them, from the stored study."""
    study, target = (
        Study.model_validate_json(study.model_dump_json()),
        TargetCapacity("t", cores, 2**40, 2**33),
    )
    check_on(study, target, planned := points_on(study, target))
    return [tuple(point.settings[name] for name in names) for point in planned]


@pytest.mark.parametrize(
    ("cores", "jobs", "size"), [(96, 48, 1092266 * 4 * KIB), (5, 2, 100 * GIB), (1, 1, 200 * GIB)]
)
def test_half_of_the_cores_share_a_total(tmp_path, cores, jobs, size):
    study = study_of(
        tmp_path, "tool: fio, options: {size: {total: 200g, divided_by: numjobs}, numjobs: 50% of cores}"
    )
    assert settings(study, cores, "numjobs", "size") == [(jobs, size)]


@pytest.mark.parametrize(("cores", "threads", "files"), [(2, 1, 32768), (96, 9, 3640), (1024, 64, 512)])
def test_a_count_of_files_follows_their_size_and_the_threads(tmp_path, cores, threads, files):
    options = "files: {total: 1g, divided_by: [size, threads, passes]}, size: 8k, passes: 4"
    study = study_of(
        tmp_path, f"tool: fs_mark, options: {{{options}, threads: {{of: cores, times: 10%, max: 64}}}}"
    )
    assert settings(study, cores, "threads", "files") == [(threads, files)]


def test_an_axis_takes_shares_and_a_claim_can_name_them(tmp_path):
    workload = "tool: fio, matrix: {numjobs: [1, 29% of cores, 200 % of Cores, 300]}"
    workload += ", options: {size: {of: ram, divided_by: numjobs}}"
    claim = "claims: {c: {metric: iops, compare: {numjobs: [200% of cores, 29% of cores]}, expect: better}}"
    study = study_of(tmp_path, workload, claim)
    assert settings(study, 100, "numjobs", "size") == [
        (1, 8 * GIB),
        (29, 72315 * 4 * KIB),
        (200, 10485 * 4 * KIB),
    ]
    assert scope_of(study, study.claims["c"], 100, {}).sides == (200, 29)
    assert settings(study_of(tmp_path, workload, only="numjobs=29% of cores"), 100, "numjobs") == [(29,)]


def test_a_command_gets_a_share_as_a_number(tmp_path):
    study = study_of(tmp_path, "tool: command, run: 'true', matrix: {tasks: 50% of cores, full: [50%]}")
    assert settings(study, 6, "tasks", "full") == [(3, "50%")]


@pytest.mark.parametrize("key", ["options: {threads: cores}", "matrix: {threads: 100% of cores}"])
def test_the_tool_checks_a_count_once_the_host_is_known(tmp_path, key):
    with pytest.raises(FsrigError, match=r"96 cores.*threads must be from 1 to 64"):
        settings(study_of(tmp_path, f"tool: fs_mark, {key}"), 96)


@pytest.mark.parametrize(
    ("name", "typed", "line"),
    [
        ("filesize", "10:1m", f"10:{MIB}"),
        ("filesize", "10:50", "10:50"),  # 650 to YAML 1.1
        ("filesize", "4KiB-8k", "4096:8192"),
        ("startdelay", "0.5:2", "500ms:2000ms"),
    ],
)
def test_a_range_reaches_fio(tmp_path, name, typed, line):
    study = study_of(tmp_path, f"tool: fio, options: {{size: 8m, nrfiles: 4, {name}: {typed}}}")
    (point,) = points_on(study, TargetCapacity("t", 2, GIB, GIB))
    assert compose(record_of(study.workloads["w"]), point.settings).jobs[0].options[name] == line


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("filesize: 1m:10", "runs backwards"),
        ("size: 10:1m", "is not a size"),
        ("size: {total: 1g}", "no `divided_by`"),
        ("size: {total: 1g, of: ram}", "one of `of` and `total`"),
        ("size: {of: cores}", "not the cores"),
        ("size: {total: 1g, divided_by: numjob}, numjobs: 2", "which is not set.*numjobs"),
        ("size: {total: 1g, divided_by: size}", "itself divided"),
        ("size: {total: 1g, divided_by: rw}, rw: read", "whole number above 0"),
        ("size: {total: 1g, divided_by: fsync}, fsync: 0", "whole number above 0"),
        ("size: 1g, numjobs: {of: ram}", "Add `divided_by`"),
        ("size: 1g, numjobs: 50%", "50% of cores"),
    ],
)
def test_a_rule_that_cannot_be_followed_is_refused(tmp_path, options, cause):
    with pytest.raises(FsrigError, match=cause):
        study_of(tmp_path, f"tool: fio, options: {{{options}}}")


@pytest.mark.parametrize(
    ("metric", "cause"),
    [("pattern: (.), take: worst", "add `better`"), ("json_path: a, take: sum", "needs a `pattern`")],
)
def test_matches_that_cannot_be_taken_so_are_refused(tmp_path, metric, cause):
    with pytest.raises(FsrigError, match=cause):
        study_of(tmp_path, f"tool: command, run: ls, metrics: {{m: {{{metric}}}}}")


def test_a_job_of_lkp_tests_is_planned_as_its_own_scripts_would_run_it():
    study = load_study(Path(__file__).parents[1] / "data/published/dax-overwrites.yml", scale="published")
    assert list(study.kernels) == ["before", "after"]
    assert settings(study, 96, "numjobs", "size") == [(48, 200 * GIB // 48 // 4096 * 4096)]
