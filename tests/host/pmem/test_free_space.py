"""Space that no label claims may still hold data."""

import re
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import nvdimm
from ansible_collections.fsrig.testbed.plugins.module_utils.safety import rule
from ansible_collections.fsrig.testbed.plugins.module_utils.safety.state import Records
from ansible_collections.fsrig.testbed.plugins.module_utils.targets import discovery
from ansible_collections.fsrig.testbed.plugins.module_utils.targets.pmem import Pmem, fsdax, layouts
from ansible_collections.fsrig.testbed.plugins.module_utils.targets.pmem.specs import namespace_specs

from tests.support.pmem import GIB, pmem
from tests.support.storage import ASKS, MIB, checksum, refusal, token_in, write_at

RAW = "ndctl create-namespace -m raw --region=region0"
DESTROY = "ndctl destroy-namespace --force namespace0.0"
FSDAX = "ndctl create-namespace -m fsdax -M mem --region=region0"


def provide(server, target=None, role=fsdax, check_mode=False):
    return role.provide(namespace_specs([target or pmem()]), server.params, check_mode)


def small_region(server, label=None):
    """With labels that list nothing. Returns the device that a namespace in it would show."""
    server.region(0, modules=[1], optane=False, size=8 * MIB)
    server.media["region0"] = server.block(label)
    return Path("/dev", server.media["region0"])


@pytest.mark.root
def test_a_small_region_is_read_and_teardown_leaves_it_blank(server):
    device = small_region(server)
    assert Pmem.role_problems([pmem()], server.params) == []
    assert "fsrig will read it to see" in provide(server, check_mode=True)["changes"][0]
    assert server.ndctl_commands == []
    provide(server)
    assert server.ndctl_commands == [RAW, DESTROY, FSDAX]
    write_at(device, 3 * MIB, b"what a run has left")
    rule.record_created("fast", str(device), server.params)
    fsdax.remove(server.params, check_mode=False)
    assert not any(device.read_bytes())
    assert nvdimm.regions()[0].namespaces == ()
    assert provide(server)["changed"]


@pytest.mark.root
def test_data_under_empty_labels_is_named_and_kept(server):
    device = small_region(server, "thesis")
    before = checksum(device)
    message = refusal(provide, server)
    assert 'holds an ext4 filesystem labelled "thesis". fsrig has made this raw namespace only' in message
    assert (server.ndctl_commands, checksum(device)) == ([RAW], before)
    server.params["erase"] = [token_in(message)]
    provide(server)
    assert server.ndctl_commands == [RAW, DESTROY, FSDAX]


def test_a_large_region_takes_a_token(server):
    server.region(0, modules=[1])
    message = refusal(provide, server)
    assert re.search("holds 252 GiB outside any namespace, which may hold data .*" + ASKS, message)
    assert Pmem.role_problems([pmem()], server.params) == [message]
    assert server.ndctl_commands == []


@pytest.mark.root
def test_so_does_the_space_beside_a_blank_namespace(server):
    server.namespace(server.region(0, modules=[1], size=4 * GIB), block=server.block(), size=GIB)
    assert "holds 3 GiB outside any namespace" in refusal(provide, server)


def test_a_goal_takes_a_token_and_the_region_that_it_makes_takes_none(server, monkeypatch):
    server.install_ipmctl({0: {"modules": 2, "layout": {"interleaved": False, "memory_mode": 0}}})
    server.params["erase"] = [token_in(refusal(provide, server, role=layouts))]
    assert server.goal_commands == []
    assert provide(server, role=layouts)["pending"]
    server.reboot()
    server.params["erase"] = []
    assert Pmem.role_problems([pmem()], server.params) == []
    provide(server, role=layouts)
    assert Pmem.role_problems([pmem()], server.params) == []
    monkeypatch.setattr(rule, "JUST_CREATED_SECONDS", 0)
    assert "outside any namespace" in Pmem.role_problems([pmem()], server.params)[0]


@pytest.fixture
def card(server):
    """sysfs as recorded on Linux 6.1 with QEMU's CXL cards. The first has an ext4, and blank labels."""
    server.load("cxl/sysfs.txt")
    return pmem(region="region0")


def test_a_card_with_blank_labels_is_not_free(server, card):
    (found,) = discovery.pmem(Records(server.state_dir))
    assert found["state"] == "unseen"
    assert re.search("outside any namespace on the CXL card 0x1, .*" + ASKS, refusal(provide, server, card))
    assert server.ndctl_commands == []


def test_another_card_in_its_place_is_another_region(server, card):
    first = nvdimm.regions()[0].identity
    server.params["erase"] = [token_in(refusal(provide, server, card))]
    assert Pmem.role_problems([card], server.params) == []
    for serial in server.sys.glob("bus/cxl/devices/mem*/serial"):
        serial.write_text("0x3\n")
    assert nvdimm.regions()[0].identity != first
    assert "CXL card 0x3" in refusal(provide, server, card)
