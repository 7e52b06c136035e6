"""`fsrig export`. The archives are opened and checked with tar and sha256sum."""

import base64
import gzip
import json
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report import handover
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run

from tests.support.native import rows, samples
from tests.support.rerunning import begin
from tests.support.synthetic import environment, make_run, plausible, target

SAVED = Path(__file__).resolve().parents[1] / "data/runs"
STUDY = """
title: Night on rack9  # rack9.example.org
filesystems: {xfs: {}, Rack9 tuned: {type: ext4}}
workloads:
  w:
    tool: command
    matrix: {serial: [1]}
    files: [rack9.sh, data]
    env: {PEER: rack9}
    run: sh $FSRIG_FILES/rack9.sh
"""
MACHINE, BOOT = "41686bd0794c46cb9ffe61d9a562e3fd", "bf5a9e07-7fc4-47f2-ba31-011976ee6409"
SECRETS = re.compile(
    r"rack9|example\.org|lab-7|sn7741q|xk29|0025388b91b2c3d4|8089-a2-1837|zq99x1|41686bd0|bf5a9e07",
    re.IGNORECASE,
)


@pytest.fixture
def no_report(monkeypatch):
    """It is most of an export's time."""
    monkeypatch.setattr(handover, "write_report", lambda folder: "")


def exported(run, folder, *options):
    """The archive, and the folder that tar makes of it."""
    folder.mkdir()
    assert main(["export", str(run), "-o", str(folder), *options]) == 0
    (archive,) = folder.iterdir()
    subprocess.run(["tar", "-xf", archive], cwd=folder, check=True)
    unpacked = folder / archive.name.removesuffix(".tar.gz")
    subprocess.run(["sha256sum", "--check", "--strict", "--quiet", "SHA256SUMS"], cwd=unpacked, check=True)
    return archive, unpacked


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def leaky(tmp_path, data=b"\0\1"):
    (tmp_path / "study.yml").write_text(STUDY)
    (tmp_path / "rack9.sh").write_text("echo RACK9 > file\n")
    (tmp_path / "data").write_bytes(data)
    begun = begin(tmp_path / "study.yml", tmp_path / "rack9-night")
    disk = target(kind="disk", identity="wwid:eui.0025388b91b2c3d4 from sector 2048")
    pmem = target(serial="", identity="8089-a2-1837-00000b35@0+1073741824")
    facts = environment({"Disk SN7741Q": disk, "pmem": pmem}, machine_id=MACHINE, boot_id=BOOT)
    fill = plausible(begun.study)

    def measure(sample):
        fill(sample)
        sample.proof["device"] = "/dev/disk/by-id/nvme-Model_XK29"
        sample.flags["cached"] = f"rack9 kernel: boot {BOOT.replace('-', '')}, module 8089-a2-1837-00000b35"

    run = make_run(begun.path, begun.study, measure, {"lab-7": facts}, rounds=2, typed="study.yml")
    host = run.host("lab-7")
    host.save_settings({"storage_targets": [{"device": "/dev/disk/by-id/nvme-Model_XK29"}]})
    said = f"Linux rack9 6.1\nSerial Number: ZQ99X1\n0x0025388B91B2C3D4\n{MACHINE} db.example.org\nrate 12\n"
    packed = [base64.b64encode(gzip.compress(it)).decode() for it in (said.encode(), b"\0rack9")]
    for sample in host.samples:
        logs = [{"file": name, "gzip": it} for name, it in zip(("rack9.log", "core"), packed, strict=True)]
        host._save_raw(sample.id, [{"argv": ["uname"], "stdout": said, "stderr": ""}, *logs])
    (run.path / "notes.txt").write_text("rack9 was warm")
    return run


def test_an_archive_holds_the_run_and_reports(tmp_path, capsys):
    saved = SAVED / "format-1-crash"
    before = contents(saved)
    archive, folder = exported(saved, tmp_path / "out")
    assert contents(saved) == before
    measured = {name: it for name, it in before.items() if name not in ("samples.csv", "claims.json")}
    assert measured.items() <= contents(folder).items()
    assert "-e bench_study=format-1-crash.tar.gz" in (folder / "RERUN.md").read_text()
    assert [row["value"] for row in rows(folder)] == [row["value"] for row in rows(saved)]
    shutil.rmtree(folder)
    assert main(["report", str(archive)]) == 0
    assert f"Report: {folder / 'report.html'}" in capsys.readouterr().out
    assert main(["compare", str(archive), str(saved)]) == 0
    assert main(["export", str(saved), "-o", str(archive)]) == 2
    assert "is there already" in capsys.readouterr().err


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


def test_an_anonymous_archive_names_nothing_and_still_reruns(tmp_path, capsys):
    run = leaky(tmp_path)
    archive, folder = exported(run.path, tmp_path / "out", "--anonymous")
    assert "core.gz and 7 more" in capsys.readouterr().out
    assert archive.name == "host1-night-anonymous.tar.gz"
    for name, content in {**contents(folder), archive.name: archive.read_bytes()}.items():
        text = (gzip.decompress(content) if name.endswith(".gz") else content).decode("latin-1")
        # Compressed figures and base64 may spell so short a word by chance.
        assert not SECRETS.search(name + re.sub(r"[\w+/]{200,}", "", text)), name
    with tarfile.open(archive) as tar:
        assert {(it.uname, it.gname, it.uid) for it in tar} == {("", "", 0)}
    copy = Run.open(folder)
    assert (copy.host("host1").finished, copy.host("host1").damage()) == (True, [])
    assert [it["metrics"] for it in samples(folder, "host1")] == [
        it.metrics for it in run.host("lab-7").samples
    ]
    assert gzip.decompress(next(folder.glob("hosts/host1/raw/*/host1.log.gz")).read_bytes()).endswith(
        b"rate 12\n"
    )
    for name, scale in (("stored", ""), ("typed", "smoke")):
        workload = begin(archive, tmp_path / name, scale=scale).study.workloads["w"]
        assert workload == copy.study.workloads["w"]
        assert workload.files["host1.sh"].read() == b"echo host1 > file\n"


def test_a_name_that_cannot_be_taken_out_stops_the_export(tmp_path, capsys):
    run = leaky(tmp_path, gzip.compress(b"made on rack9"))
    (out := tmp_path / "out").mkdir()
    assert main(["export", str(run.path), "--anonymous", "-o", str(out)]) == 2
    assert '"rack9" cannot be taken out of data' in capsys.readouterr().err
    assert not list(out.iterdir())


@pytest.mark.parametrize("name", ["xfs", "a", "a1", "read", "4096", "ok", "pmem0", "host1"])
def test_a_host_named_like_the_data_leaves_it_whole(tmp_path, name, no_report):
    saved = SAVED / "format-1-pmem-fio"
    run = shutil.copytree(saved, tmp_path / "run", ignore=shutil.ignore_patterns("*_r0[23]_*", "*_01?.json"))
    (run / "hosts/vm").rename(home := run / "hosts" / name)
    for path in (run / "run.json", home / "environment.json"):
        path.write_text(path.read_text().replace('"vm"', f'"{name}"'))
    raw = "raw/socket0_r01_xfs_a1_001.json"
    (entry,) = json.loads((home / raw).read_text())
    (home / raw).write_text(json.dumps([entry | {"stderr": f"Linux {name} 6.1.0, root@{name}"}]))

    _, folder = exported(run, tmp_path / "out", "--anonymous")
    (new,) = Run.open(folder).request.hosts
    assert new == ("machine1" if name == "host1" else "host1")
    parts = {"filesystems", "workloads"}
    assert Run.open(folder).study.model_dump(include=parts) == Run.open(saved).study.model_dump(include=parts)
    assert samples(folder, new) == samples(saved, "vm")
    assert json.loads((folder / "hosts" / new / raw).read_text()) == [
        entry | {"stderr": f"Linux {new} 6.1.0, root@{new}"}
    ]
    host, old = Run.open(folder).host(new), Run.open(saved).host("vm")
    assert [block.mounted for block in host.blocks] == [block.mounted for block in old.blocks]
    assert not {"hostname", "machine_id", "boot_id"} & set(host.environment)
