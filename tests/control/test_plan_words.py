"""What `fsrig plan` says of a workload's operations, time and space, and what it refuses."""

import json

import pytest
import yaml
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan import costs


@pytest.fixture
def plan(tmp_path, capsys):
    def run(workload, *words, code=0, **study):
        study = {"filesystems": ["xfs"], "workloads": {"w": {"tool": "fio", **workload}}, **study}
        (tmp_path / "study.yml").write_text(yaml.dump(study, sort_keys=False))
        assert main(["plan", str(tmp_path / "study.yml"), *words]) == code
        return " ".join("".join(capsys.readouterr()).split())

    return run


def options(**given):
    return {"options": {"size": "8m", **given}}


@pytest.mark.parametrize(
    ("workload", "said"),
    [
        (options(rw="write", runtime=5), "first writes; buffered. Claims"),
        (
            options(rw="write", runtime=5, prewrite=True),
            "overwrites; buffered; cold; fsrig adds time_based=1.",
        ),
        (
            options(rw="write", runtime=5, overwrite=1, direct=1),
            "overwrites; direct; fsrig adds time_based=1.",
        ),
        (options(rw="write", runtime=5, overwrite=1, file_append=1), "appends; buffered. Claims"),
        (options(rw="write", runtime=5, time_based=1), "first writes, then overwrites if the job repeats;"),
        (options(ioengine="filestat", runtime=5), "metadata operations (filestat). Claims"),
        (options(ioengine="libpmem", rw="write"), "fsrig adds direct=1 sync=1."),
        (options(iodepth=8, direct=1), "reads; direct; iodepth has no effect."),
        (options(invalidate=0) | {"cache": "warm"}, "reads; buffered; cached."),
        (options() | {"cache": "warm"}, "reads; buffered; cold."),
        (
            options(direct=1) | {"matrix": {"rw": ["read", "write"]}},
            "reads (rw=read); first writes (rw=write);",
        ),
        ({"tool": "dd", "options": {"phase": "create"}}, "first writes; direct."),
        ({"tool": "sysbench-fileio"}, "first writes, then cold reads; buffered."),
        ({"job": "[a]\nsize=1m\nruntime=5\n"}, "reads; buffered; cold. Claims"),
        (
            {"job": "[global]\nsize=1m\nrw=write\nfilename=f\ndirect=1\n[a]\n[b]\nstonewall\n"},
            "[a] first writes, direct; [b] overwrites, direct.",
        ),
    ],
)
def test_it_says_what_a_workload_does(plan, workload, said):
    assert said in plan(workload).partition("Operations w: ")[2]


@pytest.mark.parametrize(
    "workload",
    [
        {"job": "[global]\nsize=8m\n[a]\nrw=write\nruntime=10m\ntime_based\n[b]\n"},
        {
            "job": "[global]\nsize=8m\n[a]\nruntime=5m\n[b]\nstonewall\nruntime=4m\nramp_time=1m\n",
            "estimate": 1,
        },
        {"job": "[a]\nsize=8m\nruntime=600\ntime_based\nstartdelay=1-2\n"},
        options(rw="write", runtime=600),
    ],
)
def test_it_is_never_shorter_than_the_runtimes(plan, workload):
    assert 3600 <= json.loads(plan(workload, "--json", "--rounds", "6"))["seconds"] < 3700


@pytest.mark.parametrize(
    ("workload", "said"),
    [
        ({"job": "[a]\nsize=8m\n[b]\nsize=4m\nrw=write\n"}, "12 MiB on each target Assuming"),
        ({"job": "[a]\nsize=8m\n[b]\nfilesize=1g-2g\n"}, "at least 8 MiB on each target; not known for w"),
        (options() | {"setup": "true"}, "at least 8 MiB"),
        (options(rw="write", fill_device=1), "not known"),
        (options(ioengine="filecreate"), "not known"),
        (options(rw="randwrite", fallocate="none", io_size="1m"), "not known"),
    ],
)
def test_it_gives_only_the_space_that_it_knows(plan, workload, said):
    assert f"Space {said}" in plan(workload)


@pytest.mark.parametrize(
    ("workload", "study", "said"),
    [
        (options(), {"kernels": {"k": {"source": "absent"}}}, "There is no"),
        (options(), {"kernels": {"k": {"source": "absent", "ref": "main"}}}, "is not a folder"),
        (options(), {"kernels": {"k": {"source": "."}}}, "does not hold one Linux source tree"),
        (options(), {"kernels": {"k": {"file": "."}}}, "is a folder"),
        (
            options(),
            {"filesystems": {"btrfs": {"mount": "compress=zstd:${level}"}}},
            "variables are not expanded",
        ),
        (options(), {"filesystems": {"xfs": {"mkfs": "-b size=$bs"}}}, "variables are not expanded"),
        (options(), {"filesystems": {"xfs": {"mount": "logbsize={{ size }}"}}}, "variables are not expanded"),
        (options(filename="${FSRIG_DIR}"), {}, "it is a folder"),
        (options(filename="/mnt/ssd/", relocate=True), {}, "it is a folder"),
        ({"job": "[global]\nsize=1m\n[a]\ndirectory=data\n[b]\nfilename=data\n"}, {}, "it is a folder"),
        ({"job": "[a]\nsize=1m\n", "options": {"fixedbufs": 1}}, {}, "is an option of io_uring"),
    ],
)
def test_it_refuses_what_could_only_fail_later(plan, workload, study, said):
    assert said in plan(workload, code=2, **study)


RAW = {"filesystems": {"raw": {"type": "none"}}}


@pytest.mark.parametrize("workload", [options(rw="trim"), {"options": {"rw": "read"}}])
def test_a_job_that_needs_a_device_is_refused_only_if_no_stack_has_one(plan, workload):
    assert "type: none" in plan(workload, code=2)
    plan(workload, filesystems={"xfs": {}, **RAW["filesystems"]})


@pytest.mark.parametrize(("pattern", "times"), [("randread", 1), ("trimwrite", 3)])
def test_it_counts_writing_a_device_first_once_a_block_or_again_after_each_trim(plan, pattern, times):
    def seconds(size):
        job = options(rw=pattern, size=size, runtime=1) | {"matrix": {"bs": ["4k", "8k", "16k"]}}
        return json.loads(plan(job, "--json", "--rounds", "2", **RAW))["seconds"]

    rate = costs.WRITE_RATE["disk"]
    assert seconds("41g") - seconds("1g") == pytest.approx(2 * times * 40 * 2**30 / rate, rel=0.02)


def test_a_stack_that_needs_more_devices_than_the_inventory_gives_is_named(plan, tmp_path):
    targets = [
        {"name": "one", "kind": "loop", "size": "1g"},
        {"name": "two", "kind": "disk", "devices": ["/dev/disk/by-id/a", "/dev/disk/by-id/b"]},
    ]
    (lab := tmp_path / "lab.yml").write_text(
        yaml.dump({"all": {"hosts": {"a": {"storage_targets": targets}}}})
    )
    said = plan(options(), "-i", str(lab), filesystems={"mirror": {"type": "btrfs", "count": 2}})
    assert '"mirror" will be skipped on target "one": it takes 2 devices, and the target has 1.' in said
    assert 'on target "two"' not in said and "disk with 2 devices of 100 GiB" in said


def test_a_raw_device_has_no_space_to_state(plan):
    assert "Space" not in plan(options(rw="write"), filesystems={"raw": {"type": "none"}})


def test_the_versions_of_a_program_keep_its_name(plan):
    programs = {"fio": {"versions": {name: {"source": "system"} for name in ("old", "new")}}}
    assert "Versions fio: old, new" in plan(options(rw="write"), programs=programs)


def test_versions_that_are_one_build_are_named(plan):
    programs = {"fio": {"versions": {"usual": {}, "own": {"source": "system"}, "again": {}}}}
    assert "The versions usual and again of fio have the same source" in plan(options(), programs=programs)
    del programs["fio"]["versions"]["again"]
    assert "same source" not in plan(options(), programs=programs)
