"""The runner, with real processes on a real filesystem."""

import os
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import usage
from ansible_collections.fsrig.testbed.plugins.module_utils.tools import TOOLS
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.base import Tool

pytestmark = pytest.mark.root
RATE = {"rate": {"pattern": r"rate: ([0-9.a-z]+)"}}


def test_a_sample_carries_its_proof(rig):
    script = 'dd if=/dev/zero of=f bs=1M count=4 conv=fsync 2>/dev/null; echo "rate: $n"'
    sample = rig.sample("command", {"n": 7}, run=script, metrics=RATE)
    assert (sample["status"], sample["metrics"]["rate"]) == ("ok", 7)
    assert sample["metrics"]["device_written"] >= 4 * 2**20
    assert sample["proof"]["device"] == rig.mounted["device"]
    assert "rw" in sample["proof"]["mount_options"]
    assert sample["proof"]["dax"] is False
    assert sample["commands"][0]["argv"][-1] == script
    assert sample["raw"][0]["stdout"] == "rate: 7\n"


def test_values_reach_the_command_as_text(rig):
    hostile = "a b'\"; $(touch ran) {{ 7 * 7 }}"
    env = {"INSIDE": "${FSRIG_DIR}/$v", "KEPT": "$UNKNOWN"}
    sample = rig.sample("command", {"v": hostile}, run='printf "%s\\n" "$v" "$INSIDE" "$KEPT"; ls', env=env)
    folder = f"{rig.mounted['scratch']}/sample"
    assert sample["raw"][0]["stdout"].splitlines() == [hostile, f"{folder}/{hostile}", "$UNKNOWN"]


def test_the_callers_environment_stays_out(rig, monkeypatch):
    monkeypatch.setenv("PMEM_IS_PMEM_FORCE", "1")
    assert "PMEM" not in rig.sample("command", run="env")["raw"][0]["stdout"]


def test_each_sample_starts_in_an_empty_folder(rig):
    records = rig.block("command", [{}, {}], run="ls -A; touch left")
    assert [record["raw"][0]["stdout"] for record in records[:2]] == ["", ""]


# 1,100 folders deep, with a path of over twice the length that the kernel takes.
DEEP = """python3 -c 'import os
for _ in range(1100): os.mkdir("level-x"); os.chdir("level-x")
open("file", "w").write("x" * 8192); os.system("sync file; chattr +i file")'"""


@pytest.mark.parametrize(
    ("rig", "script"),
    [
        ("ext4", DEEP),
        ("ext4", "mkdir d; touch f d/log; mkfifo p; ln -s nowhere l; chattr +a d/log; chattr +i f d ."),
        ("btrfs", "btrfs subvolume create v; touch v/f; btrfs subvolume snapshot -r v read-only"),
    ],
    ids=["deep", "immutable", "snapshot"],
    indirect=["rig"],
)
def test_whatever_a_sample_leaves_is_removed(rig, script):
    first, second, end = rig.block("command", [{}, {}], run=f'test -z "$(ls -A)"; {script}')
    assert (first["status"], second["status"], end["outcome"]) == ("ok", "ok", "done")


def test_a_deep_tree_is_examined_to_its_end(rig):
    sample = rig.sample("command", before=DEEP, run="true", cache="warm", monitors=["page-cache"])
    assert sample["proof"]["cache"] == {"state": "warm", "files": 1, "bytes": 8192, "resident": 8192}
    assert sample["metrics"]["cached_share"] == 100


@pytest.mark.parametrize(
    ("script", "status", "cause"),
    [
        ("echo rate: 1; echo oops >&2; exit 3", "failed", "exit code 3: rate: 1\noops"),
        ("false | echo rate: 1", "failed", "exit code 1"),
        ("echo nothing", "failed", "no match"),
        ("echo rate: fast", "failed", "not a number"),
        ("echo rate: nan", "invalid", "nan"),
        ("no-such-program", "failed", "not found"),
        ('mount -o remount,sync "$FSRIG_DIR/../.."; echo rate: 1', "invalid", "sync"),
    ],
)
def test_a_bad_sample_has_a_cause_and_no_value(rig, script, status, cause):
    sample = rig.sample("command", run=script, metrics=RATE)
    assert (sample["status"], sample["metrics"]) == (status, {})
    assert cause in sample["reason"]


def test_a_folder_on_another_device_is_invalid_and_left_alone(rig, tmp_path):
    (tmp_path / "sample").mkdir()
    (tmp_path / "sample/precious").write_text("data")
    layers = [{**layer, "folder": str(tmp_path)} for layer in rig.mounted["layers"]]
    rig.mounted = {**rig.mounted, "scratch": str(tmp_path), "layers": layers}
    sample, end = rig.block("command", [{}, {}], run="true")
    assert (sample["status"], end["outcome"]) == ("invalid", "stopped")
    assert f"not on {rig.mounted['device']}" in sample["reason"]
    assert (tmp_path / "sample/precious").read_text() == "data"


def test_a_missing_dax_is_invalid(rig):
    rig.mounted["wants_dax"] = True
    sample = rig.sample("command", run="true")
    assert sample["status"] == "invalid"
    assert "not DAX" in sample["reason"]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_work_is_pinned_and_may_not_stray(rig):
    first, second = rig.host["cpu"]["cpus"][:2]
    rig.host["cpu"]["cpus"] = [first]
    pinned = rig.sample("command", run="grep Cpus_allowed_list /proc/self/status")
    assert pinned["raw"][0]["stdout"].split()[1] == str(first["cpu"])
    assert rig.sample("command", run=f"exec taskset -c {second['cpu']} true")["status"] == "invalid"


def test_a_hung_tool_is_killed_with_all_its_children(rig):
    script = '[ "$hang" = 1 ] || exit 0; (setsid sleep 600 & echo $!); sleep 600 & echo $!; echo $$; wait'
    hung, after, end = rig.block("command", [{"hang": 1}, {"hang": 0}], run=script, timeout=2)
    assert (hung["status"], after["status"], end["outcome"]) == ("timeout", "ok", "done")
    pids = hung["raw"][0]["stdout"].split()
    assert len(pids) == 3
    assert not [pid for pid in pids if Path("/proc", pid).exists()]


def test_repeated_failures_stop_the_block(rig):
    records = rig.block(
        "command", [{"code": code} for code in (1, 0, 1, 1, 0)], run="exit $code", max_failures=2
    )
    assert [record.get("status") for record in records] == ["failed", "ok", "failed", "failed", None]
    assert records[-1]["outcome"] == "stopped"
    assert "2 samples in a row failed. The last error: bash ended with exit code 1" in records[-1]["reason"]


class Remounter(Tool):
    def measure(self):
        holder = self.context.start(["unshare", "-m", "sh", "-c", "echo held >&2; exec sleep 600"], cwd="/")
        while "held" not in holder.stderr_path.read_text():
            assert holder.running()
        self.context.remount()
        return {}


def test_a_remount_that_would_keep_the_cache_is_invalid(rig, monkeypatch):
    monkeypatch.setitem(TOOLS, "remounter", Remounter)
    monkeypatch.setattr(usage, "NAMESPACE_SECONDS", 0.1, raising=False)
    sample, end = rig.block("remounter", [{}])
    assert (sample["status"], end["outcome"]) == ("invalid", "done")
    assert "in the mount namespace of" in sample["reason"]
