"""A device's counters and NUMA node, on sysfs as it was recorded in the VM under Linux 6.1."""

import os
from types import SimpleNamespace

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import counters, knobs
from ansible_collections.fsrig.testbed.plugins.module_utils.linux.devices import Device

SUBSYSTEM = "virtual/nvme-subsystem/nvme-subsys1"
CONTROLLERS = [f"pci0000:10/0000:10:0{it}.0/0000:1{it + 1}:00.0/nvme/nvme{it}" for it in range(2)]
PATHS = [f"{controller}/nvme1c{number}n1" for number, controller in enumerate(CONTROLLERS)]
DISK, VOLUME = f"{SUBSYSTEM}/nvme1n1", "virtual/block/dm-0"
UNUSED = "0 " * 17
USED = {
    PATHS[1]: "48 0 2088 207 0 0 0 0 0 192 207 0 0 0 0 0 0",
    VOLUME: "1980 0 111394 8996 329 0 7768 2400 0 5352 11396 0 0 0 0 0 0",
}


@pytest.fixture
def sysfs(tmp_path, monkeypatch):
    files = {f"{VOLUME}/dm/name": "server-root", f"{DISK}/nvme1n1p1/partition": "1"}
    for device in (DISK, VOLUME, *PATHS):
        files[f"{device}/stat"] = UNUSED
        files[f"{device}/queue/iostats"] = str(int(device in PATHS))
        files[f"{device}/queue/scheduler"] = "[none] mq-deadline" if device in PATHS else "none"
    for controller, path in zip(CONTROLLERS, PATHS):
        files.update({f"{controller}/numa_node": "1", f"{path}/mq/0/nr_tags": "1023"})
    files[f"{DISK}/nvme1n1p1/stat"] = UNUSED
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    for number, controller in enumerate(CONTROLLERS):
        (tmp_path / SUBSYSTEM / f"nvme{number}").symlink_to(tmp_path / controller)
    monkeypatch.setattr(Device, "at", lambda name: Device(tmp_path / name))
    return tmp_path


def counted(sysfs, monkeypatch, device, release="6.1.0-50-amd64"):
    monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(release=release))
    window = counters.Window(device)
    for name, line in USED.items():
        (sysfs / name / "stat").write_text(line)
    window.close()
    return counters.totals([window]).get("device_read")


def test_a_multipath_disk_is_on_the_node_of_its_controllers(sysfs):
    assert Device.at(DISK).numa_node == Device.at(f"{DISK}/nvme1n1p1").numa_node == 1
    (sysfs / CONTROLLERS[0] / "numa_node").write_text("0")
    assert Device.at(DISK).numa_node is None


def test_a_multipath_disk_has_the_counters_of_its_paths(sysfs, monkeypatch):
    assert counted(sysfs, monkeypatch, DISK) == 2088 * 512


def test_a_partition_of_a_disk_that_counts_nothing_has_no_counters(sysfs, monkeypatch):
    assert counted(sysfs, monkeypatch, f"{DISK}/nvme1n1p1") is None


def test_the_scheduler_of_a_multipath_disk_is_set_on_its_paths(sysfs):
    found = knobs.queue(Device.at(DISK), "scheduler", "none")
    assert [knob.path for knob in found] == [sysfs / path / "queue/scheduler" for path in PATHS]


@pytest.mark.parametrize(("release", "read"), [("6.1.0-50-amd64", 111394 * 512), ("6.12.9+bpo-amd64", None)])
def test_device_mapper_counted_whatever_iostats_said_before_6_5(sysfs, monkeypatch, release, read):
    assert counted(sysfs, monkeypatch, VOLUME, release) == read
