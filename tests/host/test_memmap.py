import random

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import nvdimm, ranges
from ansible_collections.fsrig.testbed.plugins.module_utils.linux.ranges import Range
from ansible_collections.fsrig.testbed.plugins.module_utils.targets.memmap import Memmap, placement, reserve

from tests.support.boot import GIB, RELEASE, Host


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.setattr(nvdimm, "SYS", tmp_path / "sys")
    return Host(tmp_path, monkeypatch)


def target(size="2g", name="fake", **more):
    return {"name": name, "kind": "memmap", "size": size, **more}


def chosen(host, *targets):
    found, problems = placement.plan(targets, host.params)
    assert problems == []
    return [(found[one["name"]].start / GIB, found[one["name"]].end / GIB) for one in targets]


def test_a_range_lies_above_4_gib_and_within_one_node(host):
    assert chosen(host, target()) == [(4, 6)]
    assert chosen(host, target("7g")) == [(10, 17)]
    assert chosen(host, target(node=1)) == [(10, 12)]


def test_a_target_with_a_start_is_placed_first(host):
    assert chosen(host, target(), target(name="fixed", start="0x140000000")) == [(7, 9), (5, 7)]


@pytest.mark.parametrize(
    "theirs",
    ["memmap=1G!5G", "memmap=0x40000000$0x140000000", "memmap=4K#1M,1024m@5g", "crashkernel=1G-:1G@5G"],
)
@pytest.mark.parametrize("running", [True, False])
def test_the_users_own_reservation_is_avoided(host, theirs, running):
    if running:
        host.boot(theirs)
    else:
        host.configure(theirs.replace("$", "\\$"))
    assert chosen(host, target()) == [(6, 8)]


def test_existing_pmem_is_avoided(host):
    host.write("/proc/iomem", "100000000-13fffffff : System RAM\n140000000-17fffffff : Persistent Memory\n")
    assert chosen(host, target()) == [(6, 8)]


def test_no_choice_ever_overlaps(host):
    seeded, placed = random.Random(1), 0
    for _ in range(100):
        theirs = [(seeded.randrange(4096, 18000), seeded.randrange(1, 2000)) for _ in range(3)]
        host.boot(" ".join(f"memmap={size}M!{start}M" for start, size in theirs))
        targets = [target(seeded.randrange(1, 24) * 2**27, name) for name in "abc"]
        ours = [(one.start >> 20, one.size >> 20) for one in placement.plan(targets, host.params)[0].values()]
        placed += len(ours)
        for index, (start, size) in enumerate(ours):
            assert 4096 <= start <= 18432 - size
            assert all(
                start + size <= other or other + more <= start for other, more in theirs + ours[:index]
            )
    assert placed > 200


@pytest.mark.parametrize(
    ("asked", "command_line", "said"),
    [
        (target("9g"), "", "The most is size: 7936m"),
        (target("100m"), "", "multiples of 128 MiB"),
        (target(node=2), "", "are 0, 1, and not 2"),
        (target(node="left"), "", "not the number of a NUMA node"),
        (target(start="1g"), "", "There is none"),
        (target(), "mem=5G", "The most is size: 1024m"),
        (target(), "memmap=exactmap", "unclear which memory is free"),
    ],
)
def test_refusals(host, asked, command_line, said):
    host.boot(command_line)
    (problem,) = Memmap.role_problems([asked], host.params)
    assert problem.startswith('target "fake" cannot be reserved') and said in problem


def test_hosts_that_cannot_have_one(host):
    assert "control node" in Memmap.role_problems([target()], {**host.params, "control_node": True})[0]
    (host.root / "boot/grub/grub.cfg").unlink()
    assert "Add a memmap= yourself" in Memmap.role_problems([target()], host.params)[0]
    host.write(f"/boot/config-{RELEASE}", "# CONFIG_X86_PMEM_LEGACY is not set\n")
    assert "lacks CONFIG_X86_PMEM_LEGACY" in Memmap.role_problems([target()], host.params)[0]


def test_amounts_are_read_as_the_kernel_reads_them():
    assert ranges.claimed(["memmap=010K!0x1e"]) == [Range(30, 30 + 8192)]


@pytest.mark.parametrize("family", ["Debian", "RedHat"])
def test_the_boot_loader_is_edited_once_and_put_back_exactly(host, family):
    host.configure("memmap=1G!4G")
    if family == "RedHat":
        host.become_red_hat("ro memmap=1G!4G")
    menu = "/boot/grub/grub.cfg" if family == "Debian" else f"/boot/loader/entries/{RELEASE}.conf"
    before = host.files()

    assert reserve.reserve([target()], host.params, True)["changed"]
    assert host.files() == before
    assert reserve.reserve([target()], host.params, False)["pending"] == ["fake"]
    assert "memmap=1G!4G memmap=2048M!5120M\n" in host.read(menu)
    assert reserve.reservations(host.params["state_dir"]) == {"fake": (5 * GIB, 7 * GIB)}
    again = reserve.reserve([target()], host.params, False)
    assert not again["changed"] and again["pending"] == ["fake"]

    reserve.reserve([target("1g")], host.params, False)
    assert "memmap=1G!4G memmap=1024M!5120M\n" in host.read(menu)
    assert reserve.release(host.params, False, False)["pending"] == []
    assert host.files() == before


def test_the_reservation_outlasts_the_users_own_update_grub(host):
    reserve.reserve([target()], host.params, False)
    host.configure("nosmt")
    assert "nosmt memmap=2048M!4096M\n" in host.read("/boot/grub/grub.cfg")
    reserve.release(host.params, False, False)
    assert "ro nosmt\n" in host.read("/boot/grub/grub.cfg")


def test_a_boot_that_ignored_the_edit_is_an_error(host):
    reserve.reserve([target()], host.params, False)
    with pytest.raises(FsrigError, match="came back without memmap=2048M!4096M"):
        reserve.adopt(["fake"], host.params)


def test_a_range_in_use_is_never_moved_and_is_remembered_until_it_is_gone(host):
    reserve.reserve([target()], host.params, False)
    host.boot("memmap=2048M!4096M")
    assert chosen(host, target(), target(name="next")) == [(4, 6), (6, 8)]
    assert "run the teardown playbook first" in Memmap.role_problems([target("1g")], host.params)[0]
    with pytest.raises(FsrigError, match="has made no region"):
        reserve.reserve([target()], host.params, False)

    assert reserve.release(host.params, False, False)["pending"] == ["fake"]
    with pytest.raises(FsrigError, match="still on its command line"):
        reserve.release(host.params, False, True)
    host.boot("quiet")
    assert reserve.release(host.params, False, True)["changed"]
    assert not reserve.release(host.params, False, False)["changed"]


def test_teardown_leaves_the_range_of_another_inventory(host):
    reserve.reserve([target(), target(name="theirs")], host.params, False)
    reserve.release({**host.params, "only": [target()]}, False, False)
    assert list(reserve.reservations(host.params["state_dir"])) == ["theirs"]
    assert "memmap=2048M!6144M" in host.read("/boot/grub/grub.cfg")
    assert "memmap=2048M!4096M" not in host.read("/boot/grub/grub.cfg")
