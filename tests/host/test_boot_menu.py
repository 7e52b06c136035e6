"""Menus that someone has written or edited, GRUB's password and variables, and runs that stop."""

from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.boot import kernel, once
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import nvdimm
from ansible_collections.fsrig.testbed.plugins.module_utils.targets.memmap import reserve

from tests.support.boot import RELEASE, Host, bzimage, next_boot, prepare

MENU = "/boot/grub/grub.cfg"
BY_HAND = f"""# No custom.cfg and no next_entry here.
set default=1
menuentry Rescue {{
    linux /vmlinuz-{RELEASE} root=/dev/sda2 single
}}
menuentry Mine {{
    linux /vmlinuz root=/dev/sda2 ro \\
        quiet -- 3
    initrd /initrd.img
}}
menuentry Installer {{
    linux (loop)/install/linux auto
}}
### BEGIN /etc/grub.d/30_os-prober ###
menuentry Other {{
    linux /vmlinuz-{RELEASE} root=/dev/sdb1
}}
### END /etc/grub.d/30_os-prober ###"""


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.setattr(nvdimm, "SYS", tmp_path / "sys")
    return Host(tmp_path, monkeypatch)


@pytest.fixture
def by_hand(host):
    for name in ("vmlinuz", "initrd.img"):
        (host.root / name).symlink_to(f"boot/{name}-{RELEASE}")
    host.write(MENU, BY_HAND)
    return host.files("boot", "etc")


def test_a_hand_written_menu_is_added_to_and_then_put_back(host, by_hand):
    prepare(host, args="nosmt")
    assert host.read(MENU).startswith(BY_HAND + "\n") and "save_env next_entry" in host.read(MENU)
    image, arguments, _ = next_boot(host, file="grub.cfg")
    assert (image, arguments[:4]) == ("/vmlinuz", ["root=/dev/sda2", "ro", "quiet", "nosmt"])
    assert arguments[-2:] == ["--", "3"]
    kernel.remove(host.params, False)
    assert host.files("boot", "etc") == by_hand


def test_a_staged_kernel_takes_the_place_of_links(host, by_hand):
    (host.root / "lib/modules/7.0").mkdir()
    (host.root / "bzImage").write_bytes(bzimage("7.0"))
    prepare(host, files=[str(host.root / "bzImage")])
    assert next_boot(host, file="grub.cfg")[::2] == ("/boot/fsrig/7.0/vmlinuz", ["/boot/fsrig/7.0/initrd"])


def test_a_memmap_target_keeps_a_hand_written_menu_and_later_edits(host, by_hand):
    reserve.reserve([{"name": "fake", "kind": "memmap", "size": "2g"}], host.params, False)
    word = "memmap=2048M!4096M"
    assert host.read(MENU) == BY_HAND.replace("single", f"single {word}").replace("ro \\", f"ro {word} \\")
    host.write(MENU, "set timeout=9\n" + host.read(MENU))
    reserve.release(host.params, False, False)
    assert host.read(MENU) == "set timeout=9\n" + BY_HAND


def test_the_entry_needs_no_password_and_is_gone_after_its_boot(host):
    locked = 'set superusers="admin"\n' + host.read(MENU)
    host.write(MENU, locked.replace("--class", "--unrestricted --class"))
    before = host.files("boot")
    prepare(host, args="nosmt")
    assert "--unrestricted" in host.read("/boot/grub/custom.cfg")
    host.boot(" ".join(next_boot(host)[1]))
    host.write("/boot/grub/grubenv", "next_entry=\n")
    kernel.verify({**host.params, "args": "nosmt"})
    assert host.files("boot") == before

    host.write(MENU, locked)
    with pytest.raises(FsrigError, match="password at every boot"):
        prepare(host, args="other")


def test_no_entry_stays_selected(host):
    state_dir = Path(host.params["state_dir"])
    assert "grub-reboot fsrig-once" in prepare(host, args="nosmt", may_reboot=False)["reason"]
    assert "nosmt" in host.read("/boot/grub/custom.cfg") and not host.read("/boot/grub/grubenv")
    prepare(host, args="nosmt")
    assert once.cancel(state_dir, True) and next_boot(host)
    assert once.cancel(state_dir, False) and not host.read("/boot/grub/grubenv")


def test_someone_elses_choice_of_the_next_boot_is_kept(host):
    prepare(host, args="nosmt")
    host.write("/boot/grub/grubenv", "next_entry=firmware\n")
    with pytest.raises(FsrigError, match='chosen the entry "firmware"'):
        prepare(host, args="other")
    assert not once.cancel(Path(host.params["state_dir"]), False)
    kernel.remove(host.params, False)
    assert host.read("/boot/grub/grubenv") == "next_entry=firmware\n"


def test_an_argument_is_removed_from_inside_grubs_variables(host):
    host.become_red_hat("$kernelopts $tuned_params $other")
    host.write("/boot/grub2/grubenv", "# GRUB Environment Block\nkernelopts=root=/dev/sda2 rd.a-b=1\n###")
    tuned = 'set tuned_params="skew_tick=1 isolcpus=1-39"\nset other="x"\n'
    host.write("/boot/grub2/grub.cfg", tuned + host.read("/boot/grub2/grub.cfg"))
    (note,) = prepare(host, args_remove="isolcpus audit rd.a_b")["changes"]
    assert note.startswith("args_remove names audit, which")
    assert next_boot(host, "grub2")[1][:4] == ["root=/dev/sda2", "skew_tick=1", "$other", "panic=30"]


def test_an_argument_that_is_still_there_after_the_boot_is_an_error(host):
    asked = {"args_remove": "quiet audit", "args": "audit=0"}
    prepare(host, **asked)
    booted = " ".join(next_boot(host)[1])
    host.boot(booted)
    kernel.verify({**host.params, **asked})
    host.boot(f"audit=1 {booted}")
    with pytest.raises(FsrigError, match="came up with audit=1, which args_remove names"):
        kernel.verify({**host.params, **asked})
    with pytest.raises(FsrigError, match="came up with audit=1"):
        prepare(host, **asked)
