"""An earlier run as the study of a new one, and what a run keeps for that."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.commit import commit
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study

from tests.support.rerunning import begin

SAVED = Path(__file__).resolve().parents[1] / "data/runs"
STUDY = """# My own words.
filesystems: {xfs: {}, ext4: {}, btrfs: {optional: true}}
workloads:
  near: {tool: fio, job: ../jobs/near.fio, matrix: {bs: [4k, 8k, 16k], numjobs: [1, 2]}}
  far: {tool: fio, job: FAR}
  script: {tool: command, files: [bin], run: $FSRIG_FILES/bin/go}
scales:
  published: {rounds: 9, workloads: {near: {job: ../jobs/long.fio}}}
"""


@pytest.fixture
def first(tmp_path):
    """A run whose study and files are gone."""
    home = tmp_path / "home"
    files = {
        "mine/studies/mine.yml": STUDY.replace("FAR", str(home / "far/far.fio")).replace("\n", "\r\n"),
        "mine/studies/bin/go": "touch made",
        "mine/jobs/near.fio": "[near]\ninclude parts/size.inc\n",
        "mine/jobs/parts/size.inc": "size=3m\n",
        "mine/jobs/long.fio": "[long]\nsize=9m\n",
        "far/far.fio": "[far]\ninclude far.inc\n",
        "far/far.inc": "size=5m\n",
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    (home / "mine/studies/bin/go").chmod(0o755)
    only = "bs=4k,8k;numjobs=2;filesystem=xfs,btrfs"
    run = begin(home / "mine/studies/mine.yml", tmp_path / "first", scale="smoke", only=only, rounds=3)
    assert (run.path / "typed/studies/mine.yml").read_bytes() == files["mine/studies/mine.yml"].encode()
    shutil.rmtree(home)
    return run


@pytest.mark.parametrize("given", ["", "/study.json"])
def test_a_rerun_is_what_was_run(first, tmp_path, given):
    again = begin(f"{first.path}{given}", tmp_path / "again", scale="quick", scale_is_default=True)
    assert again.study == first.study
    assert list(again.study.filesystems) == ["xfs", "btrfs"]
    assert (again.request.scale, again.request.rounds, again.request.rerun_of) == ("smoke", 3, "first")
    assert again.request.id != first.request.id


def test_another_scale_comes_from_the_kept_files_also_by_way_of_an_archive(first, tmp_path):
    assert main(["export", str(first.path), "-o", str(tmp_path)]) == 0
    begin(tmp_path / "first.tar.gz", tmp_path / "second")
    third = begin(tmp_path / "second", tmp_path / "third", scale="published", only="bs=16k", rounds="none")
    near, far, script = third.study.workloads.values()
    assert "size=9m" in near.job
    assert "size=5m" in far.job
    assert (script.files["bin/go"].read(), script.files["bin/go"].executable) == (b"touch made", True)
    assert near.matrix == {"bs": [16384], "numjobs": [2]}
    assert third.request.rounds == 9
    whole = begin(tmp_path / "second", tmp_path / "whole", only="all").study
    assert whole.workloads["near"].matrix == {"bs": [4096, 8192, 16384], "numjobs": [1, 2]}
    assert "size=3m" in whole.workloads["near"].job


def test_a_run_resumes_from_its_own_folder(first):
    resumed = begin(first.path, first.path, rounds=5).request
    assert (resumed.id, resumed.rounds, resumed.rerun_of) == (first.request.id, 5, "")


def test_a_budget_and_a_noise_check_carry_over(tmp_path):
    first = begin(SAVED.parent / "studies/small-writes.yml", tmp_path / "a", budget="2h", noise="xfs")
    again = begin(first.path, tmp_path / "b")
    assert (again.request.budget, again.request.fixed_rounds, again.study) == (7200, False, first.study)
    plain = begin(first.path, tmp_path / "c", budget="none", noise="none")
    assert (plain.request.budget, list(plain.study.filesystems)) == (None, ["xfs", "ext4"])


@pytest.mark.parametrize("saved", sorted(SAVED.iterdir()), ids=lambda path: path.name)
def test_a_saved_run_is_planned_as_it_was(saved, capsys):
    (then,) = (json.loads(path.read_text()) for path in saved.glob("hosts/*/plan.json"))
    (target,) = then["targets"].values()
    request = json.loads((saved / "run.json").read_text())
    pool = ["--pool", str(len(request["hosts"]))] * request.get("pool", False)
    assert main(["plan", str(saved), "--json", "--cores", str(target["cores"]), *pool]) == 0
    now = json.loads(capsys.readouterr().out)
    assert (now["format"], now["samples"] / now["rounds"]) == (3, then["samples"] / then["rounds"])
    # These runs' budgets ended at 24 rounds.
    assert now["rounds"] > 24 if request["budget"] else now["rounds"] == then["rounds"]
    (points,) = (each["points"] for each in now["targets"].values())
    assert [it["point"] for it in points] == [it["point"] for it in target["points"]]


def test_a_released_run_can_be_narrowed_but_not_widened(tmp_path):
    saved = SAVED / "format-1-pmem-fio"
    study = begin(saved, tmp_path / "less", only="bs=4k").study
    assert study.workloads["psync"].matrix["bs"] == [4096]
    assert "write_latency_p99" in study.workloads["psync"].metrics
    for wider in ({"scale": "published"}, {"only": "all"}):
        with pytest.raises(FsrigError, match="has only the part that it ran, at the smoke scale"):
            begin(saved, tmp_path / "more", **wider)


def test_a_lone_study_json_is_checked_like_a_typed_study(tmp_path):
    record = json.loads((SAVED / "format-1-crash/study.json").read_text())
    (path := tmp_path / "study.json").write_text(json.dumps(record))
    assert begin(path, tmp_path / "a").study.workloads["w"].matrix == {"n": [1, 2, 3, 4]}
    record["filesystems"]["xfs"]["mkfs"] = "-l logdev=/dev/example"
    path.write_text(json.dumps(record))
    with pytest.raises(FsrigError, match=r"filesystems\.xfs"):
        begin(path, tmp_path / "b")
    path.write_text('{"filesystems": ["xfs"], "workloads": {"w": {"tool": "dd"}}}')
    assert begin(path, tmp_path / "c").study == load_study(path)


def test_a_run_without_its_scale_is_refused(first, tmp_path):
    (first.path / "run.json").write_text("{")
    with pytest.raises(FsrigError, match=r"run\.json is cut short"):
        begin(first.path, tmp_path / "again")


def test_the_commit_is_never_that_of_another_repository(tmp_path, monkeypatch):
    def git(*words):
        who = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
        return subprocess.check_output(["git", *who, *words], cwd=tmp_path, text=True).strip()

    (tmp_path / "file").write_text("one")
    for words in (["init", "-q"], ["add", "file"], ["commit", "-qm", "One"]):
        git(*words)
    head = git("rev-parse", "HEAD")
    (installed := tmp_path / "collections/testbed").mkdir(parents=True)
    monkeypatch.setenv("GIT_DIR", str(tmp_path / ".git"))
    assert (commit(tmp_path), commit(installed)) == (head, "")
    (installed / "COMMIT").write_text("abc\n")
    (tmp_path / "file").write_text("other")
    assert (commit(tmp_path), commit(installed)) == (f"{head}-dirty", "abc")
