"""`over: [fuse]`, with bindfs and fuse-overlayfs as real servers."""

import itertools
import json
import os
import shutil
import signal
from functools import partial
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils import layers
from ansible_collections.fsrig.testbed.plugins.module_utils.layers import served
from ansible_collections.fsrig.testbed.plugins.module_utils.runner import server

from tests.support.samples import Rig
from tests.support.storage import MIB, refusal, sh
from tests.support.storage_guest import killed_at

pytestmark = pytest.mark.root
LOOP = {"name": "t", "kind": "loop", "size": "64m"}
BINDFS = 'bindfs -f "$FSRIG_LOWER" "$FSRIG_UPPER"'
OVERLAYFS = (
    'cd "$FSRIG_LOWER"; mkdir -p a b c; '
    'fuse-overlayfs -f -o "lowerdir=$PWD/a,upperdir=$PWD/b,workdir=$PWD/c,fsync={}" "$FSRIG_UPPER"'
)
READ = {"ioengine": "psync", "bs": 65536, "size": 8 * MIB, "invalidate": False, "rate": "40m"}


def fuse(run):
    return {"type": "ext4", "over": [{"fuse": {"run": run}}]}


def rig_on(machine, run, **lower):
    rig = Rig(machine.provision(LOOP, recipe={**fuse(run), **lower}))
    rig.tools = {"fio": {"path": shutil.which("fio"), "version": "3.33", "fence_fix": True}}
    rig.state_dir = Path(machine.params["state_dir"])
    return rig


def bindfs_of(machine):
    """The pids of this test's servers."""
    lines = (line.split() for line in sh("ps", "-ww", "-eo", "pid,args").splitlines())
    return [int(it[0]) for it in lines if it[1] == "bindfs" and it[-1].startswith(str(machine.folder))]


@pytest.fixture(autouse=True)
def _nothing_is_left(machine, monkeypatch):
    yield
    machine.teardown()
    assert machine.own_mounts() == machine.own_loops() == bindfs_of(machine) == []


@pytest.mark.parametrize("run", [BINDFS, BINDFS.replace(" -f", ""), f"env -i $(which bindfs) {BINDFS[7:]}"])
def test_a_file_lands_in_the_lower_folder(machine, run):
    mounted = machine.provision(LOOP, recipe=fuse(run))
    assert sh("findmnt", "-no", "FSTYPE", mounted["scratch"]) == "fuse"
    Path(mounted["scratch"], "file").write_text("mine")
    assert Path(mounted["path"], "fsrig-scratch/lower/file").read_text() == "mine"
    assert not machine.filesystem(machine.storage(LOOP)["devices"], recipe=fuse(run))["changed"]


def test_a_cold_read_comes_from_the_device_through_a_new_server(machine):
    rig = rig_on(machine, BINDFS)
    for sample in rig.block("fio", [{}, {}], options=READ, cache="cold")[:2]:
        assert sample["status"] == "ok", sample["reason"]
        assert sample["metrics"]["device_read"] == pytest.approx(8 * MIB, rel=0.05)
        assert "no_effect" not in sample["proof"]
    assert bindfs_of(machine) == []


def test_a_read_through_a_server_on_tmpfs_needs_no_cold_cache(machine):
    rig = rig_on(machine, BINDFS, type="tmpfs", mount="size=32m")
    sample = rig.sample("fio", options=READ)
    assert sample["status"] == "ok", sample["reason"]


def test_a_server_with_no_extent_maps_and_no_statfs_still_gets_true_figures(machine, monkeypatch):
    rig, real = rig_on(machine, BINDFS), shutil.disk_usage
    # libfuse answers with zeros for a server that lacks statfs.
    monkeypatch.setattr(
        shutil,
        "disk_usage",
        lambda path: real(path)._replace(used=0) if "/fuse/" in str(path) else real(path),
    )
    sample = rig.sample("sysbench-fileio", options={"size": 8 * MIB, "files": 2, "reads": False})
    assert sample["status"] == "ok", sample["reason"]
    assert "extent maps" in sample["proof"]["absent"]["fragments"] and "fragments" not in sample["metrics"]
    assert sample["metrics"]["space_used"] == pytest.approx(8 * MIB, rel=0.05)


def test_a_warm_read_that_the_cache_below_serves_is_not_flagged(machine):
    rig = rig_on(machine, BINDFS.replace("-f", "-f -o direct_io"))
    sample = rig.sample("fio", options=READ, cache="warm")
    assert sample["status"] == "ok", sample["reason"]
    assert "evicted" not in sample["flags"] and sample["metrics"]["device_read"] < MIB


def test_the_server_shares_the_samples_cpus_and_memory_limit(machine):
    rig = rig_on(machine, BINDFS)
    rig.host["cpu"]["cpus"] = rig.host["cpu"]["cpus"][-1:]
    server = f"/proc/$(pgrep -f '^bindfs.* {machine.folder}/')"
    script = f"cmp {server}/cgroup /proc/self/cgroup; grep Cpus_allowed_list {server}/status; touch made"
    first, sample, _ = rig.block("command", [{}, {}], run=script, host={"memory": 256 * MIB})
    assert first["status"] == sample["status"] == "ok", sample["reason"]
    assert sample["raw"][-1]["stdout"].split()[1] == str(rig.host["cpu"]["cpus"][0]["cpu"])


@pytest.mark.parametrize("fsync", [0, 1])
def test_an_fsync_that_never_reaches_the_device_is_flagged(machine, fsync):
    sample = rig_on(machine, OVERLAYFS.format(fsync)).sample("command", run="echo 1 > file; sync file")
    assert sample["status"] == "ok", sample["reason"]
    assert ("fsync" in sample["proof"].get("no_effect", {})) == (not fsync)


@pytest.mark.parametrize(
    ("how", "said"), [("KILL", "has exited"), pytest.param("STOP", "does not answer", marks=pytest.mark.long)]
)
def test_a_dead_or_hung_server_fails_one_sample_and_is_restarted(machine, monkeypatch, how, said):
    rig = rig_on(machine, f"echo starting up; {BINDFS}")
    monkeypatch.setattr(served, "PATIENCE", 3)
    monkeypatch.setattr(server, "_GRACE_SECONDS", 1)
    script = f"[ $n = 2 ] || kill -{how} {bindfs_of(machine)[0]}; echo 1 > file"
    broken, after, outcome = rig.block("command", [{"n": 1}, {"n": 2}], run=script, timeout=4)
    assert broken["status"] != "ok" and not broken["metrics"]
    assert f"The FUSE server {said}" in broken["reason"] and "starting up" in broken["reason"]
    assert (after["status"], outcome["outcome"]) == ("ok", "done"), after["reason"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_teardown_needs_no_server(machine, monkeypatch, how):
    machine.provision(LOOP, recipe=fuse(BINDFS))
    monkeypatch.setattr(served, "PATIENCE", 1)
    os.kill(bindfs_of(machine)[0], how)
    assert any("unmount" in action for action in machine.teardown())


@pytest.mark.long
def test_a_kill_at_any_step_of_the_next_build_costs_no_token(machine, capfd):
    for step in itertools.count(1):
        machine.provision(LOOP, recipe=fuse(BINDFS))
        devices = machine.storage(LOOP)["devices"]
        killed_at(step, partial(machine.filesystem, devices, recipe=fuse(BINDFS), fresh=True))
        if "killed" not in (result := json.loads(capfd.readouterr().out)):
            break
        if step % 2:
            machine.provision(LOOP, recipe=fuse(BINDFS), fresh=True)
        machine.teardown()
        assert machine.own_mounts() == machine.own_loops() == bindfs_of(machine) == [], result
    assert step > 10 and "mounted" in result


def test_a_server_that_does_not_start_is_quoted(machine, monkeypatch):
    said = refusal(machine.provision, LOOP, recipe=fuse("bindfs --no-such-option a b"))
    assert "the FUSE server did not start" in said and "Its last output" in said
    skipped = machine.provision(LOOP, recipe=fuse("echo needs Linux 9; exit 77"), skip_unsupported=True)
    assert "needs Linux 9" in skipped["unsupported"]
    monkeypatch.setattr(served, "PATIENCE", 1)
    assert "had not mounted" in refusal(machine.provision, LOOP, recipe=fuse("sleep 600"))
    assert machine.own_mounts() == []


def test_the_keys_are_checked():
    named = {"type": "xfs", "over": [{"fuse": {"run": BINDFS, "packages": "bindfs"}}]}
    assert layers.parse(named).needs == ["xfs", "package:bindfs"]
    for layer, said in [
        ("fuse", "needs `run`"),
        ({"fuse": {"run": BINDFS, "packages": ["sudo-"]}}, "not the name of a package"),
        ({"nfs": {"mount": "vers=3"}}, "serves NFS 4"),
        ({"nfs": {"mount": "port=20049"}}, "loopback alone"),
        ({"nfs": {"threads": 0}}, "cannot have 0 threads"),
    ]:
        assert said in refusal(layers.parse, {"type": "xfs", "over": [layer]})
    assert "Put nfs last" in refusal(layers.parse, {"type": "xfs", "over": ["nfs", "overlay"]})
