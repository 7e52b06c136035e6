"""Formats 1 and 2 added prewriting and a loop to fio's `options`. Their runs keep that meaning."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.analysis.changes import compare
from ansible_collections.fsrig.testbed.plugins.plugin_utils.analysis.findings import Place
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records import migrate
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study

from tests.support.rerunning import begin
from tests.support.resuming import carry_on, reopen
from tests.support.synthetic import make_run

# The release prewrote the files of its workload `options`, as the proof of each sample says.
SAVED = Path(__file__).resolve().parents[1] / "data/runs/format-2-plain"
CREATES = {"ioengine": "filecreate", "nrfiles": 200, "filesize": "4k", "runtime": 1}


def study_of(folder, options, only=None, **workload):
    workload = {"tool": "fio", "options": {"size": "1m", **options}, **workload}
    (path := folder / "study.yml").write_text(
        yaml.dump({"filesystems": ["xfs"], "workloads": {"w": workload}})
    )
    return load_study(path, only=only)


def place(path):
    run = Run.open(path).measured()
    (host,) = run.hosts
    return Place(run, host, *host.environment["targets"])


@pytest.mark.parametrize(
    ("options", "matrix", "added"),
    [
        ({"rw": "write"}, {}, "prewrite"),
        ({"runtime": 1}, {"rw": ["read", "randwrite"], "numjobs": "2..cores"}, "prewrite"),
        ({"rw": "write"}, {"file_append": [0, 1]}, "prewrite"),
        ({"rw": "read", "fallocate": "none"}, {}, "prewrite"),
        ({"rw": "randrw", "runtime": 1}, {}, ""),
        ({"rw": "write", "ioengine": "mmap", "runtime": 1}, {}, ""),
        ({"rw": "write", "fallocate": "none"}, {}, ""),
        ({"rw": "write", "prewrite": False, "runtime": 1}, {}, "time_based"),
        ({"fallocate": "none"}, {"rw": ["read", "write"]}, ""),
        (CREATES, {}, ""),
    ],
)
def test_what_was_implied_is_spelt_out(tmp_path, options, matrix, added):
    before = study_of(tmp_path, options, matrix=matrix)
    for written_as, expected in ((1, added), (2, added), (3, "")):
        after = migrate.keep_meaning(before.model_copy(deep=True), written_as).workloads["w"].options
        assert after == before.workloads["w"].options | dict.fromkeys(expected.split(), True)


def test_a_run_of_only_the_reads_is_upgraded_like_the_whole_study(tmp_path):
    study = study_of(tmp_path, {}, only="rw=read", matrix={"rw": ["read", "write"]})
    assert migrate.keep_meaning(study, 2).workloads["w"].options["prewrite"]


def test_a_released_run_says_what_its_samples_prove():
    run = Run.open(SAVED)
    proven = {it.workload: it.proof["files"]["prewritten"] for it in run.host("local").samples}
    assert {name: "prewrite" in it.options for name, it in run.study.workloads.items()} == proven
    assert place(SAVED).operations["options"].startswith("overwrites; buffered; cold")
    assert place(SAVED).operations["job"].startswith("first writes")


def test_every_kind_of_rerun_still_overwrites(tmp_path):
    assert main(["export", str(SAVED), "-o", str(tmp_path)]) == 0
    (archive,) = tmp_path.glob("*.tar.gz")
    second = begin(archive, tmp_path / "second")
    reruns = [
        second,
        begin(shutil.copy(SAVED / "study.json", tmp_path), tmp_path / "lone"),
        begin(SAVED, tmp_path / "typed", scale="published"),
        begin(second.path, tmp_path / "third", scale="published"),
    ]
    assert all(Run.open(it.path).study.workloads["options"].options["prewrite"] for it in reruns)


def test_a_new_run_of_the_same_file_is_never_upgraded(tmp_path):
    first = begin(SAVED / "typed/study.yml", tmp_path / "first")
    lone = begin(shutil.copy(first.path / "study.json", tmp_path), tmp_path / "lone")
    for run in (Run.open(first.path), lone, begin(first.path, tmp_path / "typed", scale="published")):
        assert "prewrite" not in run.study.workloads["options"].options


@pytest.mark.parametrize("edit", ["", ", prewrite: true"])
def test_a_released_run_is_extended_with_overwrites(tmp_path, edit):
    path = shutil.copytree(SAVED, tmp_path / "run")
    typed = path / "typed/study.yml"
    typed.write_text(typed.read_text().replace("fdatasync: 1}", f"fdatasync: 1{edit}}}"))
    blocks = carry_on(reopen(path, load_study(typed), ["local"], rounds=4), "local")
    tasks = [task for block in blocks for task in block.tasks]
    assert {(it.workload, it.settings.get("prewrite")) for it in tasks} == {("job", None), ("options", True)}
    assert json.loads((path / "study.json").read_text()) == json.loads((SAVED / "study.json").read_text())


def test_old_overwrites_are_compared_only_with_new_overwrites(tmp_path):
    for name, written_as, options in (
        ("old", 2, {}),
        ("same-text", 3, {}),
        ("upgraded", 3, {"prewrite": True}),
    ):
        make_run(tmp_path / name, study_of(tmp_path, {"rw": "write", **options}), rounds=3, format=written_as)
    pairs = [[place(tmp_path / "old"), place(tmp_path / name)] for name in ("same-text", "upgraded")]
    unlike, alike = compare(pairs, 0.05)
    assert (unlike.changes, [it[0] for it in unlike.refused["w"]]) == ([], ["options.prewrite"])
    assert alike.changes and not alike.refused and not alike.environment


def test_looped_creations_are_neither_resumed_nor_compared(tmp_path):
    study = study_of(tmp_path, CREATES)
    for name, written_as in (("old", 2), ("new", 3)):
        make_run(tmp_path / name, study, rounds=3, format=written_as)
    with pytest.raises(FsrigError, match="was repeated on the same files"):
        reopen(tmp_path / "old", study, ["alpha"], rounds=4)
    (found,) = compare([[place(tmp_path / "old"), place(tmp_path / "new")]], 0.05)
    assert found.corrected and not found.changes
