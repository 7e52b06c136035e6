"""CXL targets, on sysfs as it was recorded with QEMU's cards. `make molecule-cxl` runs the real tools."""

import shutil
from dataclasses import replace

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils import journal
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import cxl
from ansible_collections.fsrig.testbed.plugins.module_utils.linux.processes import boot_id
from ansible_collections.fsrig.testbed.plugins.module_utils.process import COMMANDS
from ansible_collections.fsrig.testbed.plugins.module_utils.safety.state import Records
from ansible_collections.fsrig.testbed.plugins.module_utils.targets import discovery, inventory
from ansible_collections.fsrig.testbed.plugins.module_utils.targets.cxl import Cxl, layouts, regions
from ansible_collections.fsrig.testbed.plugins.module_utils.targets.pmem import Pmem, fsdax
from ansible_collections.fsrig.testbed.plugins.module_utils.targets.pmem.specs import namespace_specs

from tests.support.pmem import GIB, write
from tests.support.storage import refusal

CREATE = "cxl create-region -d decoder0.0 -t pmem"


@pytest.fixture(autouse=True)
def no_real_tool(monkeypatch):
    COMMANDS.clear()
    monkeypatch.setattr(regions, "change", regions.note)


@pytest.fixture
def cards(server):
    """Linux 6.1 with the persistent cards 0x1 and 0x2, of 1 GiB each, and no region."""
    server.load("cxl/linux-6.1-cards.txt")
    return server


@pytest.fixture
def mapped(server):
    """Linux 6.12 with 0x2 and 0x1 interleaved in that order, and the volatile card 0x3 as devdax."""
    server.load("cxl/linux-6.12-regions.txt")
    return server


def target(*serials, name="card", **more):
    return inventory.parse([{"name": name, "kind": "cxl", "serials": list(serials), **more}])[0]


def provide(server, *targets, check_mode=True):
    COMMANDS.clear()
    regions.provide(namespace_specs(targets), server.params, check_mode)
    return [*COMMANDS]


def name_of(serial):
    return next(card.name for card in cxl.cards() if card.serial == hex(serial))


def folder(server, name):
    return server.sys / "bus/cxl/devices" / name


def remember(server, **record):
    journal.write(layouts.record_path(server.state_dir, "card"), record)


@pytest.mark.parametrize("typed", [[0x1A, 2], ["0x1A", "2"], "0x1a, 0x2", ["26", "0x02"]])
def test_serial_numbers_are_read_as_people_type_them(typed):
    assert inventory.parse([{"name": "a", "kind": "cxl", "serials": typed}])[0]["serials"] == ["0x1a", "0x2"]


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ([], "not a list"),
        (["mem0"], "not a list"),
        ([0], "not a list"),
        ([1, "0x1"], "twice"),
        ("1 2 3 4 5", "not 5"),
    ],
)
def test_bad_serial_numbers_are_refused(typed, said):
    assert said in inventory.check([{"name": "a", "kind": "cxl", "serials": typed}])[1][0]


def test_cards_go_by_serial_number_whatever_their_names(cards):
    assert provide(cards, target(2)) == [f"{CREATE} -g 256 -s {GIB} -m {name_of(2)}"]
    before = name_of(1), name_of(2)
    write(folder(cards, before[0]), serial="0x2")
    write(folder(cards, before[1]), serial="0x1")
    assert provide(cards, target(1, 2)) == [f"{CREATE} -g 256 -s {2 * GIB} -m {before[1]} {before[0]}"]


def test_a_region_comes_back_in_its_recorded_layout(cards):
    remember(cards, serials=["0x2", "0x1"], granularity=4096, size=GIB, boot_id="an earlier boot")
    assert provide(cards, target(1, 2)) == [f"{CREATE} -g 4096 -s {GIB} -m {name_of(2)} {name_of(1)}"]


def test_cards_take_turns_over_the_host_bridges(cards):
    one = cxl.cards()[0]
    a, b, c, d = (replace(one, serial=it, bridge=bridge) for it, bridge in zip("abcd", (7, 7, 9, 9)))
    window = replace(cxl.windows()[0], bridges=(9, 7))
    assert layouts._in_order([a, b, c, d], window) == [c, a, d, b]
    assert layouts._in_order([a, b, c], window) == layouts._in_order([a], window) == []


def test_a_card_is_described_before_it_has_a_region(cards):
    found = cards.describe(target(1))
    assert (found["device"], found["size"], found["numa_node"], found["emulated"]) == (None, GIB, 1, True)
    assert Pmem.role_problems([target(1)], cards.params) == Cxl.role_problems([target(1)], cards.params) == []
    assert (
        "if the safety rule then"
        in fsdax.provide(namespace_specs([target(1)]), cards.params, True)["changes"][0]
    )
    assert "Run the cxl role first" in refusal(
        fsdax.provide, namespace_specs([target(1)]), cards.params, False
    )


def test_a_region_made_by_hand_has_its_cards_node(server):
    server.load("cxl/sysfs.txt")
    write(folder(server, "mem0"), numa_node=1)
    found = server.describe({"name": "card", "kind": "pmem", "region": "region0"})
    assert (found["numa_node"], found["socket"], found["serial"]) == (1, None, "0x1")


@pytest.mark.parametrize(
    ("file", "content", "said"),
    [
        ("mem0/serial", None, "cannot tell them apart"),
        ("decoder0.0/size", hex(GIB), "needs a window of 2 GiB"),
        ("decoder0.0/target_list", "64,7", "spans exactly the cards' host bridges"),
        ("decoder2.0/size", hex(GIB), "may be in use as system memory"),
        ("mem0/pmem/size", "0", "name cards of one kind"),
    ],
)
def test_what_cannot_work_is_refused_in_preflight(cards, file, content, said):
    twin = (folder(cards, "mem1") / "serial").read_text()
    folder(cards, file).write_text(content or twin)
    (problem,) = Cxl.role_problems([target(1, 2) if content else target(twin)], cards.params)
    assert said in problem and 'target "card"' in problem


def test_a_wrong_or_shared_card_is_refused(cards):
    assert "this host has only 0x1, 0x2" in refusal(provide, cards, target(7))
    assert "both have the CXL card 0x1" in refusal(provide, cards, target(1), target(2, 1, name="other"))


def test_a_host_without_cards_says_so(server):
    assert "the kernel sees no card" in refusal(provide, server, target(1))


def test_linux_6_1_makes_no_volatile_region(cards):
    write(folder(cards, name_of(1)) / "pmem", size=0)
    write(folder(cards, name_of(1)) / "ram", size=hex(GIB))
    assert "Give the target mode: devdax" in refusal(provide, cards, target(1))
    assert "Linux 6.3 or later" in refusal(provide, cards, target(1, mode="devdax"))


def test_another_partys_region_is_used_as_it_is_and_left(mapped):
    assert provide(mapped, target(1, 2), check_mode=False) == []
    assert layouts.records(mapped.state_dir)["card"]["serials"] == ["0x2", "0x1"]
    assert "name exactly its cards" in refusal(provide, mapped, target(1, name="half"))
    assert not regions.remove(mapped.params, check_mode=False)["changed"]
    assert (COMMANDS, layouts.records(mapped.state_dir)) == ([], {})


def test_only_the_region_that_fsrig_made_in_this_boot_is_removed(mapped):
    region = next(it for it in cxl.regions() if it.persistent)
    made = {"serials": ["0x2", "0x1"], "boot_id": boot_id(), "uuid": region.uuid}
    for other in ({"boot_id": "an earlier boot"}, {"uuid": "that of a region made by hand since"}, {}):
        remember(mapped, **{**made, **other})
        assert regions.remove(mapped.params, check_mode=True)["changed"] == (not other)
    assert [*COMMANDS] == [f"cxl destroy-region --force {region.name}"]
    assert "Run the teardown playbook first" in refusal(provide, mapped, target(3, mode="devdax"))


def test_system_memory_is_never_taken(mapped):
    (device,) = mapped.sys.glob("bus/dax/devices/*")
    write(mapped.sys / "bus/dax/drivers/kmem")
    (device / "driver").unlink()
    (device / "driver").symlink_to(mapped.sys / "bus/dax/drivers/kmem")
    assert "in use as system memory" in refusal(provide, mapped, target(3, mode="devdax"))
    remember(mapped, serials=["0x3"], boot_id=boot_id())
    assert "in use as system memory" in refusal(regions.remove, mapped.params, False)
    assert [(it["state"], it["target"]) for it in discovery.cards(Records(mapped.state_dir))] == [
        ("in use", None)
    ]
    shutil.rmtree(mapped.sys / "bus/dax")
    assert "gives the card to the system as RAM" in refusal(provide, mapped, target(3, mode="devdax"))
    assert COMMANDS == []


def test_discovery_lists_the_cards(cards):
    found = {it["name"]: it for it in discovery.cards(Records(cards.state_dir))}[name_of(2)]
    assert (found["state"], found["size"], found["numa_node"]) == ("unseen", GIB, 1)
    assert found["target"] == {"name": "cxl-2", "kind": "cxl", "serials": ["0x2"]}
    assert discovery.modules()[0].startswith(f"CXL card 0x1 ({name_of(1)}): 1 GiB persistent, node 1, link ")
