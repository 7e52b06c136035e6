"""Job files: binding them, refusing them, and knowing their files."""

import re
import subprocess
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.fio import (
    composition,
    datafiles,
    jobfile,
    options,
    rules,
)
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.fio.adapter import Fio
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.fio_text import render

from tests.support.tools import installed

INTEL = (Path(__file__).parents[1] / "data/fio/intel.fio").read_text()


def problems(job=None, settings=None, **workload):
    """On a filesystem."""
    point = {"job": job, **workload}, settings or {}
    return " ".join(Fio.check(*point) or Fio.needs_device(*point))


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
        "ioengine=sg",
        "ioengine=external:engine.so",
        "iomem=mmaphuge:/tmp/pages",
        "buffer_pattern='pattern'",
        "ioscheduler=none",
        "rw=trim",
        "trim_percentage=10",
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
        ("[a]\nsize=1m\n[b]", "[b] has no size"),
    ],
    ids=range(10),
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
    file = composition.compose(workload, point, [2, 3])
    assert Fio.check(workload, point) == []
    assert render(composition.source_of(workload, point)) == INTEL
    assert [file.jobs[0].options[name] for name in ("bs", "numjobs", "cpus_allowed")] == ["256", "4", "2,3"]
    assert [Fio.setting(workload, name).kind for name in point] == ["word", "int", "size"]
    estimate = Fio.estimate(workload, point)
    assert (round(estimate.seconds), estimate.layout_bytes) == (150, 630 * 2**30)


@pytest.mark.parametrize(
    ("job", "settings", "text"),
    [
        (None, {"size": 4096}, "[fsrig]\ngroup_reporting=1\nsize=4096\n"),
        (None, {"verify": "md5", "filename": "<{{a}}&"}, "[fsrig]\nverify=md5\nfilename=<{{a}}&\n"),
        ("[a]\r\nsize=1m ; {% x %}", {"direct": True}, "[global]\ndirect=1\n\n[a]\r\nsize=1m ; {% x %}"),
        ("\n[a]\n\n", {}, "\n[a]\n\n"),
        (
            "[a]\n filename = /f ; far\n",
            {"directory": "/mnt", "relocate": True},
            "[global]\ndirectory=mnt\n\n[a]\nfilename=f\n",
        ),
    ],
)
def test_fio_is_given_the_job_that_was_checked(job, settings, text):
    source = composition.source_of({"job": job}, settings)
    assert render(source) == text
    assert jobfile.parse(text, source.variables) == jobfile.read(source)


def test_a_fraction_of_a_second_reaches_fio_in_a_unit_that_it_reads():
    assert "runtime=250ms\n" in render(composition.source_of({}, {"runtime": 0.25}))
    assert composition.compose({"job": "[a]\nruntime=${T}"}, {"T": 1.5}).variables["T"] == "1500ms"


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
    file = jobfile.parse(job + "\n", {})
    for folder in datafiles.folders(file):
        (tmp_path / folder).mkdir()
    argv = [installed("fio")["fio"]["path"], "--create_only=1", "-"]
    subprocess.run(argv, input=job + "\n", text=True, cwd=tmp_path, check=True, capture_output=True)
    made = {name: length for name, (_, length) in datafiles.identify(tmp_path).items()}
    assert datafiles.shared_layout(file, {}).lengths == made


@pytest.mark.parametrize(
    "lines",
    ["filesize=4k-8k", "size=$mb_memory", "file_append=1", "rw=write\nfallocate=none", "ioengine=filecreate"],
)
def test_fio_makes_its_own_files_where_that_is_the_point_or_cannot_be_foreseen(lines):
    assert datafiles.shared_layout(jobfile.parse(f"[a]\nsize=1m\n{lines}", {}), {}) is None


def test_files_are_shared_across_patterns_and_thread_counts_but_not_page_sizes():
    def key(**settings):
        return Fio.estimate({}, {"size": 2**24, **settings}).layout_key

    assert key(rw="read", bs=256) == key(rw="randwrite", numjobs=4, ioengine="libpmem")
    assert len({key(), key(size=2**25), key(huge_pages=True), key(huge_pages=False)}) == 4


def fio(*words, **more):
    return subprocess.run([installed("fio")["fio"]["path"], *words], text=True, capture_output=True, **more)


@pytest.mark.parametrize("option", ["direct", "offset", "offset_increment"])
def test_what_the_dev_dax_engine_cannot_do_is_refused(option):
    assert problems(None, {"ioengine": "dev-dax", "size": 2**21}) == ""
    assert option[:6] in problems(None, {"ioengine": "dev-dax", "size": 2**21, option: 1})


def test_every_option_of_the_deployed_fio_is_known():
    engines = (*options.DATA_ENGINES, *options.METADATA_ENGINES)
    listed = "".join(fio(word).stdout for word in ["--cmdhelp=all", *(f"--enghelp={e}" for e in engines)])
    names = set(re.findall(r"(?m)^\s*([\w-]+)\s*:", listed))
    assert len(names) > 200
    assert names - options.KNOWN == set()
    assert problems(None, {"size": 2**20, "write_lat_log": "a", "log_avg_msec": 5, "stats": True}) == ""


@pytest.mark.parametrize(
    "lines",
    [
        "blocksze=4k",
        "direct=true",
        "bs=large",
        "runtime=forever",
        "iodepth=0",
        "rwmixread=101",
        "fallocate=never",
        "verify=crc33",
        "bs=2m",
        "size=50%",
        "rate=1m\nrate_iops=100",
        "ioengine=mmap\nfile_append=1",
        "zonemode=strided",
        "ioengine=io_uring\nio_submit_mode=offload",
    ],
)
def test_the_plan_rejects_what_fio_rejects(lines, tmp_path):
    job = f"[a]\nsize=1m\n{lines}\n"
    assert fio("-", input=job, cwd=tmp_path).returncode
    assert problems(job)


@pytest.mark.parametrize(
    "lines",
    [
        "random_distribution=zipf:1.2",
        "bs=$pagesize",
        "size=0x10000",
        "bs=4k,2m",
        "time_based",
        "ratemin=1",
        "threads=1",
        "numruns=1",
    ],
)
def test_the_plan_accepts_what_fio_accepts(lines, tmp_path):
    job = f"[a]\nsize=64k\n{lines}\n"
    assert not fio("-", input=job, cwd=tmp_path).returncode
    assert not problems(job)


@pytest.mark.parametrize(
    ("line", "moved"),
    [
        ("directory=/mnt/a:/mnt/b ; two", "mnt/a:mnt/b"),
        ("directory=/", "."),
        ("filename = /tmp/x\\:y:z", "tmp/x\\:y:z"),
        ("filename=${ELSEWHERE}/x", "srv/x"),
        ("write_bw_log=/var/log/x", "var/log/x"),
        ("filename=/dev/sda", "fsrig-device-1"),
        ("filename=/a://dev/sda", "a:fsrig-device-1"),
        ("filename=/dev/sdb : /mnt/../dev/sda:/./dev/sdb", "fsrig-device-1:fsrig-device-2:fsrig-device-1"),
        ("filename=/dev/disk/by-path/pci-0000\\:00", "fsrig-device-1"),
    ],
)
def test_an_absolute_path_is_moved_by_the_setting_that_its_refusal_names(line, moved):
    workload = {"job": f"[a]\nsize=1m\n{line}\n", "env": {"ELSEWHERE": "/srv"}}
    assert "`relocate: true`" in problems(**workload)
    assert problems(settings={"relocate": True}, **workload) == ""
    assert composition.compose(workload, {"relocate": True}).lines[-1][1] == moved


@pytest.mark.parametrize(
    "line",
    [
        "directory=/dev",
        "filename=/proc/kcore",
        "filename_format=/dev/sd$filenum",
        "write_bw_log=/dev/sda",
        "filename=/a/../../b",
    ],
)
def test_a_way_out_is_not_moved(line):
    said = problems(f"[a]\nsize=1m\n{line}\n", {"relocate": True})
    assert "leads outside" in said
    assert "relocate" not in said


@pytest.mark.parametrize(
    ("lines", "works"),
    [
        ("bs=512", False),
        ("bs=0x200", False),
        ("bs=4KiB", False),
        ("bssplit=512/20:16k/80", False),
        ("bssplit=512/0:16k/100", True),
        ("bsrange=1k-16k", False),
        ("bsrange=4k:16k", True),
        ("bsrange=4k-16k\nbs_unaligned", False),
        ("bs=4k,512", True),
        ("bs=4k,512\nrw=randrw", False),
        ("blockalign=512\nrw=randread", False),
        ("offset=512", False),
        ("rw=read:512", False),
        ("bs=512\nbuffered=1", True),
    ],
)
def test_direct_io_off_the_sectors_is_found_however_it_is_spelled(lines, works):
    (job,) = jobfile.parse(f"[global]\nbuffered=0\n[a]\nsize=1m\n{lines}", {}).jobs
    assert bool(list(rules.obstacles(job, False, 4096, False))) != works


@pytest.mark.parametrize(
    "lines",
    [
        "rw=write",
        "rw=randwrite\ndirect=1",
        "rw=write\noverwrite=1",
        "rw=write\nioengine=mmap",
        "rw=randrw",
        "rw=write\nfilename=x\n[b]\nstonewall\nfilename=x",
        "rw=read\nfilename=x\n[b]\nstonewall\nfilename=x\nrw=write",
        "rw=read\n[b]\nrw=write",
    ],
)
def test_a_job_files_files_are_prewritten_only_where_fio_would_write_them_first(lines, tmp_path):
    job = f"[global]\nsize=64k\n[a]\n{lines}\n"
    fio("--create_only=1", "-", input=job, cwd=tmp_path, check=True)
    filled = all(any(path.read_bytes()[-4096:]) for path in tmp_path.iterdir())
    assert bool(Fio.estimate({"job": job}, {}).layout_key) == filled
    assert Fio.estimate({"job": job}, {"prewrite": True}).layout_key
