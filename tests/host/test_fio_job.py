"""Job files: binding them, refusing them, and knowing their files."""

import subprocess
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.tools import fio_files, fio_job
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.fio import Fio

from tests.support.tools import installed

INTEL = (Path(__file__).parents[1] / "data/fio/intel.fio").read_text()


def problems(job=None, settings=None, **workload):
    return " ".join(Fio.check({"job": job, **workload}, settings or {}))


@pytest.mark.parametrize(
    "line",
    [
        "filename=/dev/sda",
        "filename=a:/dev/sda",
        "  filename = ../a ; a comment",
        "filename=-",
        "directory=/mnt/other",
        "directory=",
        "directory=${FSRIG_DIR}/..",
        "directory=${FSRIG_DIR}.",
        "directory=${FSRIG_DIR}:/tmp",
        "directory=${ELSEWHERE}",
        "${WHOLE_LINE}",
        "filename_format=/tmp/$jobnum",
        "filename_format=../$jobnum",
        "write_bw_log=/tmp/log",
        "write_iolog=../log",
        "read_iolog=trace",
        "replay_redirect=/dev/sda",
        "opendir=.",
        "exec_prerun=true",
        "ioengine=exec",
        "ioengine=dev-dax",
        "ioengine=external:engine.so",
        "iomem=mmaphuge:/tmp/pages",
        "buffer_pattern='pattern'",
        "ioscheduler=none",
        "rw=trim",
        "thp=1",
        "cpus_allowed=some",
        "some_future_option=/tmp/file",
    ],
)
@pytest.mark.parametrize("where", ["[global]\n{}\n[a]\nsize=1m\n", "[a]\nsize=1m\n[b]\r\nsize=1m\r\n{}\r\n"])
def test_a_job_that_leaves_the_target_is_refused_by_its_option(where, line):
    env = {"ELSEWHERE": "/srv", "WHOLE_LINE": "filename=/dev/sda"}
    assert problems(where.replace("{}", line), env=env).startswith("fio's ")


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        ("[/dev/sda]\nsize=1m", "outside the target"),
        ("[../a]\nsize=1m", "outside the target"),
        ("[.]\nsize=1m\nfilename_format=.$jobname/a", "outside the target"),
        ("[a]\nsize=1m\ninclude other.fio", "names another file"),
        ("[a]\nsize=1m\ndescription=" + "x" * 8179 + "filename=/dev/sda", "misreads"),
        ("[a]\nsize=${SIZE}\nbs=${BS}", "${BS}, ${SIZE}, which no axis"),
        ("size=1m\n[a]", "before its first"),
        ("[global]\nsize=1m", "no section besides"),
        ("[a]\nrw=read", "has no size"),
    ],
    ids=range(9),
)
def test_other_refusals(job, cause):
    assert cause in problems(job)


@pytest.mark.parametrize(
    ("job", "settings", "cause"),
    [
        (None, {"size": 1, "directory": "/tmp"}, "leads outside"),
        (None, {"size": 1, "description": "a\nfilename=/dev/sda"}, "line break"),
        (None, {"size": 1, "numjob": 2}, 'Did you mean "numjobs"?'),
        (None, {"size": 1, "huge_pages": True}, "needs an engine that maps"),
        ("[a]\nsize=1m\nblocksize=4k", {"bs": 512}, "has no effect"),
    ],
)
def test_options_are_held_to_the_same_rules_and_must_take_effect(job, settings, cause):
    assert cause in problems(job, settings)


def test_an_ordinary_job_passes():
    job = "# ${UNUSED}\n[global]\ndirectory=${FSRIG_DIR}/a\n[r/w]\nsize=1m\nbssplit=4k/50:8k/50\nthread\n"
    assert problems(job) == ""


def test_intels_job_is_passed_on_unchanged_with_its_variables_bound():
    env = {"ENGINE": "psync", "RWMIX": "50", "DIRECT": "1", "FDATASYNC": "1", "BLOCKSIZE": "$block"}
    env.update(MOUNTPOINTSOCKET0="$FSRIG_DIR", CPUSSOCKET0="${FSRIG_CPUS}")
    workload, point = {"job": INTEL, "env": env}, {"RW": "read", "THREADS": 4, "block": 256}
    file = fio_job.compose(workload, point, "2,3")
    assert Fio.check(workload, point) == []
    assert file.text == INTEL
    assert [file.jobs[0].options[name] for name in ("bs", "numjobs", "cpus_allowed")] == ["256", "4", "2,3"]
    assert [Fio.setting(workload, name).kind for name in point] == ["word", "int", "size"]
    estimate = Fio.estimate(workload, point)
    assert (round(estimate.seconds), estimate.layout_bytes) == (150, 630 * 2**30)


def test_a_fraction_of_a_second_reaches_fio_in_a_unit_that_it_reads():
    assert "runtime=250ms\n" in fio_job.compose({}, {"runtime": 0.25}).text
    assert fio_job.compose({"job": "[a]\nruntime=${T}"}, {"T": 1.5}).variables["T"] == "1500ms"


@pytest.mark.parametrize(
    "job",
    [
        "[a]\nname=b\nsize=64k\nnumjobs=2\nnrfiles=2",
        "[a]\nsize=100k\nnrfiles=3",
        "[a]\nsize=400KiB",
        "[a]\nsize=400k\nkb_base=1000",
        "[a]\nsize=64k\nnrfiles=5\nfilename=x:y\\:z\nnumjobs=2",
        "[a]\nfilesize=32k\nnrfiles=2\nfilename_format=d/$filenum-$jobname",
        "[a]\nsize=32k\noffset=8k\noffset_increment=32k\nnumjobs=3\nfilename=x",
        "[global]\nsize=32k\ndirectory=p:q\n[a]\nnumjobs=3\n[global]\nsize=64k\n[b]",
        "[global]\nfilename=x\n[a]\nsize=32k\n[b]\nsize=64k\nstonewall",
    ],
)
def test_the_files_foreseen_are_those_that_fio_makes(job, tmp_path):
    file = fio_job.parse(job + "\n", {})
    for folder in fio_files.folders(file):
        (tmp_path / folder).mkdir()
    argv = [installed("fio")["fio"]["path"], "--create_only=1", "-"]
    subprocess.run(argv, input=file.text, text=True, cwd=tmp_path, check=True, capture_output=True)
    made = {name: length for name, (_, length) in fio_files.identify(tmp_path).items()}
    assert fio_files.shared_layout(file, {}).lengths == made


@pytest.mark.parametrize(
    "lines",
    ["filesize=4k-8k", "size=$mb_memory", "file_append=1", "rw=write\nfallocate=none", "ioengine=filecreate"],
)
def test_fio_makes_its_own_files_where_that_is_the_point_or_cannot_be_foreseen(lines):
    assert fio_files.shared_layout(fio_job.parse(f"[a]\nsize=1m\n{lines}", {}), {}) is None


def test_files_are_shared_across_patterns_and_thread_counts_but_not_page_sizes():
    def key(**settings):
        return Fio.estimate({}, {"size": 2**24, **settings}).layout_key

    assert key(rw="read", bs=256) == key(rw="randwrite", numjobs=4, ioengine="libpmem")
    assert len({key(), key(size=2**25), key(huge_pages=True), key(huge_pages=False)}) == 4
