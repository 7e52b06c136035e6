"""A study's fio jobs: the files that they include, and what a host's parser is shown."""

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.fio import composition, parser
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.fio_jobs import jobs_to_parse
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.points import points_on
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records import migrate
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.matrix import TargetCapacity

from tests.support.tools import installed


def study_of(folder, workload, files=None, more=""):
    files = {"study.yml": f"filesystems: [xfs]\nworkloads:\n  w: {workload}\n{more}", **(files or {})}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return load_study(str(folder / "study.yml"), "quick")


def test_included_files_become_part_of_the_study(tmp_path):
    files = {
        "jobs/a.fio": "[global]\n  include parts/common ; shared\n[a]\nbs=8k\n",
        "jobs/parts/common": "bs=${block}\ninclude sizes",
        "jobs/parts/sizes": "size=3m",
    }
    workload = study_of(tmp_path, "{tool: fio, job: jobs/a.fio, matrix: {block: 4k}}", files).workloads["w"]
    assert workload.matrix == {"block": [4096]}
    lines = composition.compose(workload.model_dump(), {"block": 4096}).lines
    assert lines == [("bs", "4096"), ("size", "3m"), ("bs", "8k")]


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        ("include missing", "missing cannot be read"),
        ("include part", "includes itself"),
        ("include /absent/part", "absolute path"),
        ("[b]", r"has a \[section\]"),
        ("filename=/dev/absent", "to a device"),
    ],
)
def test_a_bad_include_is_refused(tmp_path, part, cause):
    with pytest.raises(FsrigError, match=cause):
        study_of(tmp_path, "{tool: fio, job: a.fio}", {"a.fio": "[a]\nsize=1m\ninclude part\n", "part": part})


def rejection(study):
    return parser.rejection(installed("fio")["fio"]["path"], jobs_to_parse(study))


def test_the_hosts_parser_names_the_point_that_it_rejects(tmp_path):
    workload = '{tool: fio, matrix: {ioengine: [io_uring, psync]}, job: "[a]\\nsize=1m\\nfixedbufs=1\\n"}'
    assert 'the workload "w" at ioengine=psync: Bad option <fixedbufs=1>' in rejection(
        study_of(tmp_path, workload)
    )


def test_an_engine_that_the_host_lacks_is_left_to_be_skipped(tmp_path):
    workload = "{tool: fio, options: {ioengine: dirstat, filesize: 4k, stat_type: stat}}"
    assert rejection(study_of(tmp_path, workload)) == ""


@pytest.mark.parametrize("name", ["pmem-fio", "dax-msync"])
def test_the_shipped_studies_parse_cheaply_and_measure_what_they_did(name):
    study = load_study(name, "published")
    assert len(jobs_to_parse(study)) < 80
    assert rejection(study) == ""
    for point in points_on(study, TargetCapacity("", cores=2, size=0, memory=0)):
        workload = study.workloads[point.workload].model_dump()
        if workload["tool"] == "fio":
            assert point.layout_key
            assert not any(migrate.correction(workload, point.settings, kind) for kind in ("xfs", "ext4"))
