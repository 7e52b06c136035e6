"""Host settings: for real on a loop device and a cgroup of the test's own, and else on made-up files."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import cgroups, knobs, tuning
from ansible_collections.fsrig.testbed.plugins.module_utils.linux.devices import Device
from ansible_collections.fsrig.testbed.plugins.module_utils.runner.block import RESULTS, run_block
from ansible_collections.fsrig.testbed.plugins.module_utils.units import MIB

pytestmark = pytest.mark.root
VM = {"dirty_ratio": "0", "dirty_bytes": "8192000", "swappiness": "60", "min_free_kbytes": "900"}


def make(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")
    return folder


def content(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.stat().st_mode & 0o200)
    return {
        path.name: subprocess.run(["cat", path], capture_output=True, text=True).stdout.strip()
        for path in files
    }


@pytest.fixture
def queue(rig):
    """The kernel keeps a loop device's settings after it is detached, so a failed test must not leave any."""
    rig.host["control_node"] = True
    folder = Path("/sys/block", Path(rig.mounted["device"]).name, "queue")
    before = {name: tuning.value(folder / name) for name in ("scheduler", "nr_requests", "read_ahead_kb")}
    yield folder
    for name, old in before.items():
        (folder / name).write_text(old)


@pytest.fixture
def group(rig):
    rig.host["control_node"] = True
    try:
        return cgroups.Group.for_this_process().path.parent
    except FsrigError as error:
        pytest.skip(str(error))


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    """A made-up /proc/sys and THP that behave as mm/page-writeback.c and khugepaged do."""
    root = make(tmp_path / "kernel", {f"vm/{name}": text for name, text in VM.items()})
    make(root, {"thp/enabled": "always madvise [never]"})

    def put(path, text):
        assert str(path) in json.loads((tmp_path / "state/tuning.json").read_text())["entries"]
        if path.name == "enabled":
            text = " ".join(f"[{it}]" if it == text else it for it in knobs.THP_MODES)
            make(root, {"vm/min_free_kbytes": 67584})
        elif not text.isdigit() or (path.name == "dirty_bytes" and int(text) < 8192):
            raise OSError(errno.EINVAL, "Invalid argument")
        elif path.name.startswith("dirty_") and text != path.read_text().strip():
            make(root, {"vm/dirty_ratio": 0, "vm/dirty_bytes": 0})
        path.write_text(f"{text}\n")

    monkeypatch.setattr(knobs, "SYSCTL", root)
    monkeypatch.setattr(knobs, "THP", root / "thp")
    monkeypatch.setattr(tuning, "put", put)
    return root


def start(rig, state, points, **workload):
    job = rig.job("command", points, **workload)
    state.mkdir(exist_ok=True)
    pid = os.fork()
    if pid == 0:
        try:
            run_block(job, state, state)
        finally:
            os._exit(0)
    return pid


def finish(pid, state):
    os.waitpid(pid, 0)
    return [json.loads(line) for line in (state / RESULTS).read_text().splitlines()]


def said(sample):
    return sample["raw"][0]["stdout"].split()


def test_the_queue_is_set_for_each_sample_and_put_back_with_what_that_reset(rig, queue):
    (queue / "scheduler").write_text("mq-deadline")
    (queue / "nr_requests").write_text("37")
    (queue / "iosched/fifo_batch").write_text("7")
    before = content(queue)
    host = {"queue": {"nr_requests": "16", "read_ahead_kb": "2m", "scheduler": "$sched", "nomerges": "on"}}
    points = [{"sched": name} for name in ("none", "mq-deadline", "cfq", "off")]
    run = f"cd {queue}; cat nr_requests read_ahead_kb nomerges; grep -o '\\[.*]' scheduler"
    none, deadline, lacking, off, _ = rig.block("command", points, host=host, run=run)
    assert said(none) == said(off) == ["16", "2048", "1", "[none]"]
    assert said(deadline) == ["16", "2048", "1", "[mq-deadline]"]
    assert none["proof"]["host"] == {
        "queue.scheduler": "none",
        "queue.nr_requests": "16",
        "queue.nomerges": "1",
        "queue.read_ahead_kb": "2048",
    }
    assert lacking["status"] == "skipped"
    assert {"none", "mq-deadline"} <= set(lacking["reason"].split("Choose from: ")[1][:-1].split(", "))
    assert content(queue) == before


@pytest.mark.parametrize(
    ("wanted", "status", "cause"),
    [
        ({"read_ahead": "64"}, "skipped", 'Did you mean "read_ahead_kb"'),
        ({"read_ahead_kb": "5"}, "skipped", "read_ahead_kb at 4."),
        ({"read_ahead_kb": "64"}, "invalid", "changed it during the sample"),
    ],
)
def test_a_value_that_is_not_in_effect_gives_no_number(rig, queue, wanted, status, cause):
    before = content(queue)
    sample = rig.sample("command", host={"queue": wanted}, run=f"echo 32 > {queue}/read_ahead_kb")
    assert (sample["status"], sample["metrics"]) == (status, {}) and cause in sample["reason"]
    assert content(queue) == before


@pytest.mark.parametrize("rig", ["btrfs"], indirect=True)
def test_btrfs_gets_its_own_read_ahead_also_after_a_remount(rig, queue):
    uuid = subprocess.check_output(["blkid", "-p", "-ovalue", "-sUUID", rig.mounted["device"]], text=True)
    rig.mounted["uuid"] = uuid.strip()
    run = "cat /sys/fs/btrfs/$U/bdi/read_ahead_kb"
    host = {"queue": {"read_ahead_kb": "64"}}
    assert said(rig.sample("command", host=host, cache="cold", env={"U": uuid.strip()}, run=run)) == ["64"]


OWN = {
    "ext4": ("mb_stream_req", "64"),
    "xfs": ("error/metadata/EIO/max_retries", "3"),
    "btrfs": ("allocation/data/bg_reclaim_threshold", "40"),
}


def own_folder(rig):
    device, kind = rig.mounted["device"], rig.mounted["type"]
    uuid = subprocess.check_output(["blkid", "-p", "-ovalue", "-sUUID", device], text=True).strip()
    rig.host["control_node"], rig.mounted["uuid"] = True, uuid
    return Path("/sys/fs", kind, uuid if kind == "btrfs" else Path(device).name)


@pytest.mark.parametrize("rig", OWN, indirect=True)
def test_a_filesystems_setting_is_set_proven_and_put_back_also_after_a_remount(rig):
    name, value = OWN[rig.mounted["type"]]
    file = own_folder(rig) / name
    before = file.read_text()
    assert before.strip() != value
    for cache in (None, "cold"):
        host = {"sysfs": {name: "$n", "f2fs/gc_idle": "1"}}
        sample, _ = rig.block("command", [{"n": value}], host=host, cache=cache, run=f"cat {file}")
        assert said(sample) == [value] and file.read_text() == before
        assert sample["proof"]["host"] == {
            f"sysfs.{name}": value,
            "sysfs.f2fs/gc_idle": "not set: it is for f2fs",
        }
    changed = rig.sample("command", host={"sysfs": {name: value}}, run=f"echo 5 > {file}")
    assert changed["status"] == "invalid" and file.read_text() == before


@pytest.mark.parametrize("rig", ["btrfs"], indirect=True)
def test_a_name_reaches_nothing_but_the_filesystems_own_settings(rig):
    folder, device = own_folder(rig), Path(rig.mounted["device"]).name
    for name in (f"devices/{device}/queue/read_ahead_kb", "bdi/read_ahead_kb", "commit_stats", "label"):
        assert (folder / name).exists()
        with pytest.raises(FsrigError, match=r"no such setting|stored on the device"):
            knobs.of_filesystem("btrfs", rig.mounted["device"], folder.name, name)
    for name in (f"../{folder.name}/read_policy", f"{folder}/read_policy", "mb_stream_req"):
        assert rig.sample("command", host={"sysfs": {name: "1"}}, run="true")["status"] == "skipped"


def test_a_setting_that_does_not_take_its_own_value_back_is_left_alone(rig, tmp_path, monkeypatch):
    def numbers_only(path, text):
        if not text.isdigit():
            raise OSError(errno.EINVAL, "Invalid argument")

    device = rig.mounted["device"]
    monkeypatch.setattr(
        knobs, "FILESYSTEMS", make(tmp_path, {f"f2fs/{Path(device).name}/gc_urgent": "GC_NORMAL"})
    )
    monkeypatch.setattr(tuning, "put", numbers_only)
    with pytest.raises(FsrigError, match="reads as GC_NORMAL"):
        knobs.of_filesystem("f2fs", device, "", "gc_urgent")


@pytest.mark.parametrize("is_mounted_anew", [False, True])
def test_after_a_kill_only_the_same_mount_gets_its_setting_back(rig, tmp_path, is_mounted_anew):
    file, gate = own_folder(rig) / "mb_stream_req", tmp_path / "gate"
    before = file.read_text()
    run = f"cd /; touch {gate}; while [ -e {gate} ]; do sleep 0.05; done"
    pid = start(rig, tmp_path, [{}], host={"sysfs": {"mb_stream_req": "64"}}, run=run)
    deadline = time.monotonic() + 60
    while not gate.exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    gate.unlink()
    assert file.read_text() == "64\n"
    if is_mounted_anew:
        subprocess.run(["umount", rig.mounted["path"]], check=True)
        subprocess.run(rig.mounted["mount_command"], check=True)
        file.write_text("99")
    assert tuning.restore(tmp_path) != is_mounted_anew
    assert file.read_text() == ("99\n" if is_mounted_anew else before)


def test_an_arrays_members_and_a_partitions_disk(tmp_path):
    files = {"md0/queue/read_ahead_kb": 512, "sda/sda1/partition": 1, "pmem0/queue/read_ahead_kb": 128}
    for disk in ("sda", "sdb"):
        files.update({f"{disk}/queue/scheduler": "[none] bfq", f"{disk}/mq/0": ""})
    make(tmp_path, files)
    (tmp_path / "md0/slaves").mkdir()
    (tmp_path / "md0/slaves/sda1").symlink_to(tmp_path / "sda/sda1")
    (tmp_path / "md0/slaves/sdb").symlink_to(tmp_path / "sdb")

    def disks(device, name, value="none"):
        return [knob.path.parts[-3] for knob in knobs.queue(Device(tmp_path / device), name, value)]

    assert disks("md0", "scheduler") == ["sda", "sdb"]
    assert disks("md0", "read_ahead_kb") == ["md0"]
    assert disks("sda/sda1", "scheduler") == ["sda"]
    assert disks("pmem0", "scheduler") == []
    with pytest.raises(FsrigError, match="only choice is none"):
        disks("pmem0", "scheduler", "bfq")
    with pytest.raises(FsrigError, match="lose its barriers"):
        disks("sda/sda1", "write_cache")


@pytest.mark.parametrize(
    ("name", "value", "start_with", "seen"),
    [
        ("vm.dirty_ratio", "10", {}, ["10", "0"]),
        ("vm.dirty_bytes", "64m", {"vm/dirty_ratio": 20, "vm/dirty_bytes": 0}, ["0", "67108864"]),
    ],
)
def test_sysctls_and_huge_pages_go_back_with_those_that_they_moved(
    rig, kernel, tmp_path, name, value, start_with, seen
):
    rig.host["control_node"] = False
    before, state = content(make(kernel, start_with)), tmp_path / "state"
    host = {"thp": "$thp", "sysctl": {name: value, "vm.swappiness": "$swap"}}
    points = [{"thp": "on", "swap": "off"}, {"thp": "never", "swap": "much"}, {"thp": "no", "swap": 60}]
    run = f"cd {kernel}; cat vm/dirty_ratio vm/dirty_bytes vm/swappiness; grep -o '\\[.*]' thp/enabled"
    first, refused, last, _ = finish(start(rig, state, points, host=host, run=run), state)
    assert said(first) == [*seen, "0", "[always]"] and said(last) == [*seen, "60", "[never]"]
    assert refused["status"] == "skipped" and "vm.swappiness cannot be much" in refused["reason"]
    assert content(kernel) == before and not (state / tuning.JOURNAL).exists()


def test_the_runner_too_keeps_to_its_own_on_the_control_node(rig, kernel, tmp_path):
    rig.host["control_node"], state = True, tmp_path / "state"
    points, host = [{"n": 10}, {"n": 60}], {"sysctl": {"vm.swappiness": "$n"}}
    other, same, _ = finish(start(rig, state, points, host=host, run="true"), state)
    assert "never retunes the control node" in other["reason"] and same["status"] == "ok"


def test_what_cannot_be_put_back_stops_the_block_and_stays_in_the_journal(rig, kernel, tmp_path):
    rig.host["control_node"], state = False, tmp_path / "state"
    make(kernel, {"vm/swappiness": "unwritable"})
    host = {"sysctl": {"vm.swappiness": "1"}}
    sample, end = finish(start(rig, state, [{}, {}], host=host, run="true"), state)
    assert (sample["status"], end["outcome"]) == ("ok", "stopped")
    assert "swappiness was unwritable" in end["reason"] and (state / tuning.JOURNAL).exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_runner_that_is_ended_or_killed_leaves_nothing(rig, queue, group, tmp_path, number):
    before, gate = content(queue), tmp_path / "gate"
    host = {"queue": {"scheduler": "mq-deadline", "read_ahead_kb": "8"}, "memory": 64 * MIB}
    pid = start(rig, tmp_path, [{}], host=host, run=f"echo $$ > {gate}; exec sleep 100")
    deadline = time.monotonic() + 60
    while not (gate.exists() and gate.read_text()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert content(queue) != before and (group / f"fsrig-{pid}").exists()
    os.kill(pid, number)
    os.waitpid(pid, 0)
    assert tuning.restore(tmp_path) == (number == signal.SIGKILL)
    assert content(queue) == before and not (group / f"fsrig-{pid}").exists()


def test_a_limit_lets_a_small_file_outgrow_the_cache_even_if_it_was_cached_before(rig, group):
    file = Path(rig.mounted["scratch"], "file")
    file.write_bytes(os.urandom(MIB) * 48)
    points = [{"memory": 16 * MIB}, {"memory": "none"}]
    small, large, _ = rig.block(
        "command", points, host={"memory": "$memory"}, run=f"cat {file} {file} >/dev/null"
    )
    assert small["metrics"]["device_read"] >= 2 * 48 * MIB - 16 * MIB
    assert 48 * MIB <= large["metrics"]["device_read"] < 50 * MIB
    assert small["proof"]["host"]["memory"] == 16 * MIB


@pytest.mark.parametrize("ending", ["", " || true"])
def test_a_kill_for_lack_of_memory_is_called_one(rig, group, ending):
    run = f"{sys.executable} -c 'b\"x\" * 2**27'{ending}"
    sample = rig.sample("command", host={"memory": 32 * MIB}, run=run)
    assert (sample["status"], sample["metrics"]) == ("failed", {})
    assert sample["reason"].startswith("Out of memory") and "32 MiB" in sample["reason"]


def test_a_limit_above_the_hosts_memory_is_skipped(rig, group):
    assert "this host has" in rig.sample("command", host={"memory": 2**50}, run="true")["reason"]


def test_v2_takes_the_nearest_group_that_hands_on_the_controller(tmp_path, monkeypatch):
    files = {"self": "0::/user.slice/user-0.slice/session-1.scope", "cgroup.subtree_control": "cpu memory"}
    files.update({"user.slice/cgroup.subtree_control": "memory pids", "user.slice/memory.max": 8 * MIB})
    monkeypatch.setattr(cgroups, "ROOT", make(tmp_path, files))
    monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "self")
    found = cgroups.Group.for_this_process()
    found.make(16 * MIB)
    assert (tmp_path / f"user.slice/fsrig-{os.getpid()}/memory.max").read_text() == str(16 * MIB)
    assert not found.holds_to(16 * MIB) and found.limit() == 8 * MIB
    make(tmp_path, {"cgroup.subtree_control": "cpu", "user.slice/cgroup.subtree_control": ""})
    with pytest.raises(FsrigError, match="memory controller"):
        cgroups.Group.for_this_process()
