"""Today's code takes over a run and a host that an earlier release left in the middle of a block.

tests/data/mid-run has the run's folder and the host's state folder as ddbf809 left them, when its playbook
and its runner were killed in the second sample of the second block. What names the machine is filled in here.
The host's facts, and the journal's entries for settings that had not changed, are left out.
"""

import json
import os
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import facts

from tests.support.native import ROOT, Lab, rows, samples
from tests.support.storage import sh

pytestmark = [pytest.mark.root, pytest.mark.slow]
LEFT = ROOT / "tests/data/mid-run"


def leave_in_mid_run(lab):
    """Returns the file with the setting that the runner had changed."""
    record = json.loads((LEFT / "state0/targets/scratch.json").read_text().replace("@HOME@", str(lab.home)))
    Path(record["loop"]["folder"]).mkdir(parents=True)
    sh("truncate", "-s", record["loop"]["size"], record["loop"]["file"])
    device = Path(sh("losetup", "--find", "--show", record["loop"]["file"]))
    sh("mkfs.xfs", "-m", f"uuid={record['filesystem']['uuid']}", device)
    sh("mount", "-o", "X-mount.mkdir", device, record["mount"])
    Path(record["mount"], "fsrig-scratch/sample").mkdir(parents=True)
    Path(record["mount"], "fsrig-scratch/sample/1").touch()
    read_ahead = Path("/sys/block", device.name, "queue/read_ahead_kb")
    read_ahead.write_text("52")

    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    names = {"HOME": lab.home, "LOOP": device.name, "BOOT": boot, "KERNEL": os.uname().release}
    names["PIDNS"] = Path("/proc/self/ns/pid").stat().st_ino
    for source in (path for path in LEFT.rglob("*") if path.is_file()):
        text, copy = source.read_text(), lab.home / source.relative_to(LEFT)
        for name, value in names.items():
            text = text.replace(f"@{name}@", str(value))
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(text)

    path = lab.results / "run/hosts/local/environment.json"
    environment = {**facts.gather(boot), **json.loads(path.read_text())}
    in_memory = sh("findmnt", "-no", "FSTYPE", "-T", lab.home) == "tmpfs"
    environment["targets"]["scratch"].update(cpus=[0], backing="ram" if in_memory else "disk")
    path.write_text(json.dumps(environment))
    return read_ahead


def test_the_run_is_resumed_and_the_host_torn_down_with_no_token():
    with Lab(bench_study="study.yml", bench_run="run", bench_rounds=2, cpu_list="0") as lab:
        read_ahead, run = leave_in_mid_run(lab), lab.results / "run"
        first, loops = samples(run), lab._listed("losetup", "NAME,BACK-FILE", "--list")
        assert len(first) == 2

        lab.playbook("bench")
        assert samples(run)[:2] == first
        # The sample that the old runner had saved is fetched, and left out with its block.
        assert [sample["status"] for sample in samples(run)] == ["ok"] * 9
        counted = [row for row in rows(run) if row["counted"].lower() == "true" and row["metric"] == "made"]
        assert sorted((row["round"], row["filesystem"], float(row["value"])) for row in counted) == [
            (round_, kind, count) for round_ in "12" for kind in ("ext4", "xfs") for count in (7, 9)
        ]
        assert read_ahead.read_text() == "2560\n"
        assert lab._listed("losetup", "NAME,BACK-FILE", "--list") == loops

        lab.playbook("teardown")
        assert not lab._listed("findmnt", "TARGET", "--list")
        assert not lab._listed("losetup", "NAME,BACK-FILE", "--list")
        assert not Path(loops[0]["back-file"]).exists()
