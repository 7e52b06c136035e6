"""`fsrig export`. The archives are opened and checked with tar and sha256sum."""

import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report import handover, shared_copy
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run

from tests.support.native import rows
from tests.support.reports import fail, small_study
from tests.support.sharing import exported
from tests.support.synthetic import make_run

SAVED = Path(__file__).resolve().parents[1] / "data/runs"


@pytest.fixture
def no_report(monkeypatch):
    """It is most of an export's time."""
    monkeypatch.setattr(handover, "write_report", lambda folder: "")


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_archive_holds_the_run_and_reports(tmp_path, capsys):
    saved = SAVED / "format-1-crash"
    before = contents(saved)
    archive, folder = exported(saved, tmp_path / "out")
    assert contents(saved) == before
    with tarfile.open(archive) as tar:
        assert {(it.uname, it.gname, it.uid) for it in tar} == {("", "", 0)}
    measured = {name: it for name, it in before.items() if name not in ("samples.csv", "claims.json")}
    assert measured.items() <= contents(folder).items()
    assert "-e bench_study=format-1-crash.tar.gz" in (folder / "RERUN.md").read_text()
    assert [row["value"] for row in rows(folder)] == [row["value"] for row in rows(saved)]
    shutil.rmtree(folder)
    assert main(["report", str(archive)]) == 0
    assert f"Report: {folder / 'report.html'}" in capsys.readouterr().out
    assert main(["compare", str(archive), str(saved)]) == 0
    assert main(["export", str(saved), "-o", str(archive)]) == 2
    assert "already exists" in capsys.readouterr().err


def test_damage_is_noticed(tmp_path, capsys, no_report):
    archive, folder = exported(SAVED / "format-1-crash", tmp_path / "out")
    whole, bad = archive.read_bytes(), tmp_path / "bad.tar.gz"
    flipped = (whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in (0, 500, len(whole) - 6))
    for content in (b"", whole[:2000], whole[:-3], *flipped):
        bad.write_bytes(content)
        assert main(["plan", str(bad)]) == main(["status", str(bad)]) == 2
        assert capsys.readouterr().err.count("is damaged") == 2

    lines = folder / "hosts/vm/samples.jsonl"
    lines.write_text(lines.read_text().replace('"serial": 1.0', '"serial": 7.0'))
    assert Run.open(folder).damage == ["hosts/vm/samples.jsonl has changed since the run was exported."]
    assert main(["export", str(folder), "-o", str(tmp_path)]) == 2
    (folder / "hosts/vm/plan.json").rename(folder / "other")
    subprocess.run(["tar", "-czf", bad, folder.name], cwd=folder.parent, check=True)
    assert main(["report", str(bad)]) == 2
    said = capsys.readouterr().err
    assert "other was added; hosts/vm/plan.json is missing; hosts/vm/samples.jsonl has changed" in said
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.tar.gz", "out"]


@pytest.mark.parametrize(("name", "kind"), [("../outside", tarfile.REGTYPE), ("run/link", tarfile.SYMTYPE)])
def test_another_archive_is_not_unpacked(tmp_path, capsys, name, kind):
    member = tarfile.TarInfo(name)
    member.type = kind
    with tarfile.open(tmp_path / "other.tar.gz", "w:gz") as tar:
        tar.addfile(member)
    assert main(["report", str(tmp_path / "other.tar.gz")]) == 2
    assert "not written by `fsrig export`" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["other.tar.gz"]


def test_a_record_that_loses_a_secret_gets_a_new_checksum_unless_it_was_damaged(tmp_path):
    study = small_study(workload={"env": {"API_TOKEN": "Pl4nted1"}})
    run = make_run(tmp_path / "run", study, lambda sample: fail(sample, reason="Pl4nted1 broke"), rounds=1)
    lines = run.host("alpha").path / "samples.jsonl"
    lines.write_text(lines.read_text().replace("broke", "brake", 1))
    shared_copy.without_secrets(Run.open(run.path), tmp_path / "copy")
    assert b"Pl4nted1" not in b"".join(contents(tmp_path / "copy").values())
    assert len(Run.open(tmp_path / "copy").host("alpha").samples) == len(run.host("alpha").samples) - 1
