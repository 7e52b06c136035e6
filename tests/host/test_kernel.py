import subprocess

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.boot import images, kernel
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError

from tests.support.boot import RELEASE, Host, bzimage, next_boot, prepare


@pytest.fixture
def host(tmp_path, monkeypatch):
    return Host(tmp_path / "host", monkeypatch)


@pytest.fixture
def package(tmp_path):
    def build(name, release=None, depends="", build="1", padding=0):
        tree = tmp_path / f"{name}-{build}"
        control = f"Package: {name}\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: test\n"
        files = {"DEBIAN/control": (control + (f"Depends: {depends}\n" if depends else "")).encode()}
        if release:
            files[f"boot/vmlinuz-{release}"] = bzimage(release, build) + bytes(padding)
            files[f"boot/config-{release}"] = b"CONFIG"
            files[f"usr/lib/modules/{release}/xfs.ko"] = build.encode()
        for path, content in files.items():
            (tree / path).parent.mkdir(parents=True, exist_ok=True)
            (tree / path).write_bytes(content)
        subprocess.run(
            ["dpkg-deb", "--build", tree, tmp_path / f"{name}.deb"], check=True, capture_output=True
        )
        return str(tmp_path / f"{name}.deb")

    return build


def test_nothing_is_done_by_default_or_in_check_mode(host):
    before = host.files()
    assert not prepare(host)["changed"]
    assert not kernel.remove(host.params, False)["changed"]
    assert "with nosmt" in kernel.prepare({**host.params, "args": "nosmt"}, True)["reason"]
    assert host.files() == before


def test_a_command_line_is_booted_once_and_verified(host):
    menu, asked = host.read("/boot/grub/grub.cfg"), {"args": 'a="b c" d=$e;f', "args_remove": ["quiet"]}
    prepare(host, **asked)
    image, arguments, _ = next_boot(host)
    assert image == f"/vmlinuz-{RELEASE}"
    assert arguments[:5] == ["root=/dev/sda2", "ro", "a=b c", "d=$e;f", "panic=30"]
    assert "savedefault" not in host.read("/boot/grub/custom.cfg")
    assert host.read("/boot/grub/grub.cfg") == menu

    with pytest.raises(FsrigError, match="did not come up"):
        kernel.verify({**host.params, **asked})
    host.boot(" ".join(arguments))
    kernel.verify({**host.params, **asked})
    assert not prepare(host, **asked)["changed"]
    assert prepare(host)["reason"] == "The next boot will use the host's own kernel."
    assert not host.read("/boot/grub/grubenv")


def test_red_hat_entries_serve_as_the_pattern(host):
    host.become_red_hat("root=/dev/sda2 panic=5")
    prepare(host, args="nosmt")
    image, arguments, initrds = next_boot(host, "grub2")
    assert (image, arguments[:3]) == (f"/vmlinuz-{RELEASE}", ["root=/dev/sda2", "panic=5", "nosmt"])
    assert initrds == [f"/initramfs-{RELEASE}.img", "$tuned_initrd"]


def test_a_package_is_staged_beside_the_menu_and_removed_without_trace(host, package, tmp_path):
    host.write("/boot/grub/custom.cfg", "menuentry theirs { true }\n")
    package("linux-image-amd64", depends="kmod, linux-image-7.0 (= 1), linux-base (>= 4)")
    package("linux-image-7.0", "7.0")
    host.command("apt-get", f'cp "{tmp_path}/${{4%%[=/]*}}.deb" .')
    before, asked = host.files("boot", "lib", "state"), {"package": "linux-image-amd64/backports"}

    prepare(host, **asked)
    image, arguments, initrds = next_boot(host)
    assert (image, initrds) == ("/fsrig/7.0/vmlinuz", ["/microcode.img", "/fsrig/7.0/initrd"])
    assert host.read("/lib/modules/7.0/xfs.ko") == "1"
    host.boot(" ".join(arguments))
    with pytest.raises(FsrigError, match=f"it runs {RELEASE}"):
        kernel.verify({**host.params, **asked})
    host.boot(" ".join(arguments), "7.0")
    kernel.verify({**host.params, **asked})

    assert kernel.remove(host.params, False)["reason"]
    assert host.read("/lib/modules/7.0/xfs.ko")
    host.boot("quiet")
    kernel.remove({**host.params, "rebooted": True}, False)
    assert host.files("boot", "lib", "state") == before


@pytest.mark.parametrize("has_extra", [True, False])
def test_ubuntus_extra_modules_come_with_the_image(host, package, tmp_path, has_extra):
    package("linux-image-unsigned-7.0-generic", "7.0", depends="kmod, linux-modules-7.0-generic")
    package("linux-modules-7.0-generic")
    package(
        "linux-modules-extra-7.0-generic",
        depends="linux-image-7.0-generic | linux-image-unsigned-7.0-generic",
    )
    host.command("apt-get", f'cp "{tmp_path}/${{4%%[=/]*}}.deb" .')
    host.command("apt-cache", 'echo "Package: $2"' if has_extra else "exit 100")
    (tmp_path / "fetched").mkdir()
    names = {
        file.stem for file in images.download(["linux-image-unsigned-7.0-generic"], tmp_path / "fetched")
    }
    extra = {"linux-modules-extra-7.0-generic"} if has_extra else set()
    assert names == {"linux-image-unsigned-7.0-generic", "linux-modules-7.0-generic", *extra}


def test_a_rebuilt_kernel_with_the_same_name_is_booted_anew(host, package):
    prepare(host, files=[package("linux-image-7.0", "7.0")])
    host.boot(" ".join(next_boot(host)[1]), "7.0")
    assert prepare(host, files=[package("linux-image-7.0", "7.0", build="2")])["changed"]
    assert host.read("/lib/modules/7.0/xfs.ko") == "2"


def test_an_installed_kernel_is_not_mistaken_for_an_earlier_build_of_its_name(host, package):
    prepare(host, files=[package("linux-image-7.0", "7.0")])
    (host.root / "boot/vmlinuz-7.0").write_bytes(bzimage("7.0", "2"))
    host.write("/boot/grub/grub.cfg", host.read("/boot/grub/grub.cfg").replace(RELEASE, "7.0"))
    prepare(host, files=[package("linux-image-7.0", "7.0", build="2")])
    assert next_boot(host)[0] == "/vmlinuz-7.0"


def test_a_bzimage_without_modules_uses_the_hosts_initramfs(host, tmp_path):
    (tmp_path / "bzImage").write_bytes(bzimage("7.1-rc1+"))
    prepare(host, files=[str(tmp_path / "bzImage")])
    image, _, initrds = next_boot(host)
    assert (image, initrds[1]) == ("/fsrig/7.1-rc1+/vmlinuz", f"/initrd.img-{RELEASE}")


def test_the_hosts_own_modules_are_never_replaced_or_removed(host, package):
    with pytest.raises(FsrigError, match="LOCALVERSION"):
        prepare(host, files=[package("linux-image-same", RELEASE)])
    prepare(host, files=[package("linux-image-7.0", "7.0")])
    host.write("/boot/vmlinuz-7.0", "installed by the user since")
    kernel.remove(host.params, False)
    assert host.read("/lib/modules/7.0/xfs.ko")


@pytest.mark.root
@pytest.mark.parametrize("size", ["32k", "512k"], ids=["image", "initramfs"])
def test_a_full_boot_folder_keeps_no_partial_file(host, package, size):
    boot = host.root / "boot"
    subprocess.run(["cp", "-a", boot, host.root / "kept"], check=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "small", boot], check=True)
    try:
        subprocess.run(["cp", "-aT", host.root / "kept", boot], check=True)
        host.command("mkinitramfs", 'head -c 1M /dev/zero >"$2"')
        before = host.files("boot", "lib")
        with pytest.raises(FsrigError, match=r"have been removed: .*No space left.*/boot now has \d+"):
            prepare(host, files=[package("linux-image-7.0", "7.0", padding=64 << 10)])
        assert host.files("boot", "lib") == before
        assert not (boot / "fsrig").exists()
    finally:
        subprocess.run(["umount", boot], check=True)


@pytest.mark.parametrize(
    ("files", "has_selinux"),
    [
        pytest.param(["/sys/fs/selinux/enforce", "/etc/selinux/config"], True, id="in use"),
        pytest.param(["/etc/selinux/config"], False, id="turned off"),
        pytest.param(["/sys/fs/selinux/enforce"], False, id="no policy, as on Debian with apparmor=0"),
    ],
)
def test_staged_modules_are_relabelled_before_the_initramfs_is_made(host, package, files, has_selinux):
    """restorecon is a stand-in: no test host has an SELinux policy."""
    for name in files:
        host.write(name, "1")
    host.command("restorecon", 'test -e "$2/xfs.ko" && echo "$@" >"$HOST/labelled"')
    host.command("mkinitramfs", 'cat "$HOST/labelled" >"$2" || true')
    prepare(host, files=[package("linux-image-7.0", "7.0")])
    assert host.read("/boot/fsrig/7.0/initrd") == f"-RF {host.root}/lib/modules/7.0\n" * has_selinux


def test_a_boot_folder_that_grub_cannot_write_is_refused(host):
    host.write("/probe-abstraction", "lvm")
    before = host.files()
    with pytest.raises(FsrigError, match=r"is on lvm.*booted for ever"):
        prepare(host, args="nosmt")
    assert host.files() == before


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({"args": "nosmt", "control_node": True}, "reboot the control node"),
        ({"package": "a", "release": "b"}, "only one of"),
        ({"release": "5.4"}, f"It has {RELEASE}"),
        ({"args": 'a="b'}, "not closed"),
        ({"args": '"a\nreboot"'}, "cannot be passed"),
        ({"args_remove": "quite"}, 'names quite, which .* does not have.*Did you mean "quiet"'),
        ({"args_remove": "memmap"}, "would overwrite"),
        ({"files": [__file__]}, "neither a .deb nor"),
        ({"package": "linux-typo"}, "cannot be fetched: no such package"),
    ],
)
def test_refusals(host, asked, said):
    host.command("apt-get", "echo no such package >&2; exit 100")
    with pytest.raises(FsrigError, match=said):
        prepare(host, **asked)
    assert not host.read("/boot/grub/grubenv")
