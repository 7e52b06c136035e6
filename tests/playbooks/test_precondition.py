"""A run on a preconditioned loop file, and its resume."""

import json
import re

import pytest

from tests.support.native import Lab, samples

pytestmark = [pytest.mark.root, pytest.mark.long]
TARGET = {"name": "ssd", "kind": "loop", "size": "32m", "precondition": "written"}
# It needs no fio of its own.
STUDY = {
    "filesystems": {"ext4": {}, "raw": {"type": "none"}},
    "workloads": {"w": {"tool": "dd", "options": {"size": "8m", "create_bs": "1m"}}},
}


def test_the_target_is_written_once_a_run_and_the_report_says_so():
    with Lab([TARGET]) as lab:
        given = {"bench_study": lab.write("study.yml", json.dumps(STUDY)), "bench_run": "run"}
        first = lab.playbook("bench", bench_rounds=1, **given).stdout
        assert 'Preconditioning "ssd" first writes 64 MiB' in first
        assert "32 MiB of 64 MiB written in order" in first
        assert "written in order" not in lab.playbook("bench", bench_rounds=2, **given).stdout
        run = lab.results / "run"
        assert [each["status"] for each in samples(run)] == ["ok"] * 4
        (record,) = json.loads((run / "hosts/local/precondition.json").read_text())["targets"]["ssd"]
        assert record["drives"][0]["filled"] == 64 * 2**20
        assert re.search(r"filled\s+twice\s+beforehand", (run / "report.txt").read_text())
        lab.playbook("teardown")
        assert not list(lab.state().glob("targets/*"))


def test_a_study_in_memory_does_not_write_the_target():
    with Lab([TARGET]) as lab:
        study = lab.write("study.yml", json.dumps({**STUDY, "filesystems": ["tmpfs"]}))
        done = lab.playbook("bench", bench_study=study, bench_run="run", bench_rounds=1)
        assert "Preconditioning" not in done.stdout and "written in order" not in done.stdout
        assert [each["status"] for each in samples(lab.results / "run")] == ["ok"]


def test_a_study_whose_fio_has_versions_lends_one_of_them():
    versions = {name: {"source": "system"} for name in ("one", "other")}
    study = {**STUDY, "filesystems": ["ext4"], "programs": {"fio": {"versions": versions}}}
    with Lab([TARGET]) as lab:
        done = lab.playbook("bench", bench_study=lab.write("study.yml", json.dumps(study)), bench_rounds=1)
        assert '"ssd" is written' in done.stdout
