"""The safety rule on a devdax device, with a file in its place. tests/vm/test_cxl.py has real ones."""

import mmap
import re
import subprocess
import sys

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils import layers, stack
from ansible_collections.fsrig.testbed.plugins.module_utils.linux.devices import Device
from ansible_collections.fsrig.testbed.plugins.module_utils.linux.mounts import file_id
from ansible_collections.fsrig.testbed.plugins.module_utils.safety import rule

from tests.support.pmem import write
from tests.support.storage import ASKS, MIB, checksum, sh, write_at

UUID = "f5219000-0000-4000-8000-0000000000da"


class Mapped(Device):
    path = property(lambda self: str(self.sysfs / "bytes"))
    number = property(lambda self: file_id(self.path))


@pytest.fixture
def device(tmp_path, monkeypatch):
    write(tmp_path / "dax0.0", size=8 * MIB, resource="0x100000000")
    made = Mapped(tmp_path / "dax0.0")
    sh("truncate", "--size=8M", made.path)
    monkeypatch.setattr(Device, "all_devdax", lambda: [made])
    return made


def assess(device):
    return rule.assess("dev", device.path, {"state_dir": device.sysfs.parent / "state"})


def test_it_is_blank_only_if_every_byte_is_zero(device):
    assert assess(device).holds == "only zeros"
    write_at(device.path, 5 * MIB + 1, b"a pool")
    assert re.search("no known signature, starting 5 MiB into the device" + ASKS, assess(device).refusal)


def test_a_signature_is_named_and_left(device):
    sh("mkfs.ext4", "-q", "-L", "thesis", device.path)
    before = checksum(device.path)
    assert re.search('an ext4 filesystem labelled "thesis"' + ASKS, assess(device).refusal)
    assert checksum(device.path) == before


def test_it_is_in_use_while_a_process_maps_it(device):
    hold = f"import mmap, os; m = mmap.mmap(os.open({device.path!r}, os.O_RDWR), 0); input('mapped\\n')"
    with subprocess.Popen(
        [sys.executable, "-c", hold], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as user:
        user.stdout.readline()
        said = assess(device).refusal
        user.communicate(b"\n")
    assert f"is held open by process {user.pid}" in said


@pytest.mark.root
def test_a_block_leaves_a_label_that_lasts_until_someone_writes(device):
    params = {"state_dir": device.sysfs.parent / "state"}
    for _ in range(2):
        stack.Stack("dev", params).erase([device.path], UUID, trims=True)
        write_at(device.path, 0, b"what fio wrote" * mmap.PAGESIZE)
        stack.unwind("dev", params)
        assert sh("blkid", "--probe", "--match-tag=UUID", "--output=value", device.path) == UUID
        assert assess(device).is_own
    write_at(device.path, 8 * MIB - 9, b"a journal")
    assert re.search("stored since" + ASKS, assess(device).refusal)


def test_it_takes_no_filesystem():
    target = {"mode": "devdax", "size": 2**30, "dax": True}
    assert "takes no filesystem" in layers.parse({"type": "xfs"}).obstacle(target)
    assert layers.parse({"type": "none"}).obstacle(target) is None
