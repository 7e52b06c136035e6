from ansible_collections.fsrig.testbed.plugins.module_utils.boot import losses
from ansible_collections.fsrig.testbed.plugins.modules import packages

from tests.support.boot import Host

MOUNTS = {
    "/": "ext4 /dev/sda2",
    "/proc": "proc proc",
    "/run/user/0": "tmpfs tmpfs",
    "/srv/my\\040data": "xfs /dev/sdb",
    "/backup": "ext4 /dev/sdc",
    "/snap/core/1": "squashfs /dev/loop0",
    "/net": "autofs auto.net",
    "/net/home": "nfs4 filer:/home",
    "/mnt/fsrig/nvme": "xfs /dev/nvme0n1",
    "/var/lib/docker/overlay2/1/merged": "overlay overlay",
    "/scratch": "tmpfs scratch",
}


def test_only_what_does_not_come_back_is_listed(tmp_path, monkeypatch):
    host = Host(tmp_path, monkeypatch)
    host.write("/proc/self/mountinfo", "".join(f"1 1 8:0 / {at} rw - {it} rw\n" for at, it in MOUNTS.items()))
    fstab = "# /scratch was here\n\n/dev/sdb /srv/my\\040data/ xfs\n/dev/sdc /backup ext4 ro,noauto 0 0\n"
    host.write("/etc/fstab", fstab)
    host.write("/etc/systemd/system/multi-user.target.wants/snap-core-1.mount", "Where=/snap/core/1\n")
    host.write("/etc/systemd/system/scratch.mount", "# Not enabled\nWhere=/scratch\n")
    host.command("who", "echo 'someone  pts/77  Jan  2 06:00 (192.0.2.1)'")
    mounts, logins = losses.notes(["/mnt/fsrig"])
    assert mounts.endswith(": /backup (/dev/sdc), /scratch (scratch).")
    assert logins == "A reboot ends these logins: someone on pts/77."


def test_a_package_is_listed_until_it_is_removed(tmp_path):
    def listed(add=(), installed=None):
        return packages.work({"state_dir": tmp_path, "add": add, "installed": installed}, False)["names"]

    assert listed(["jq", "typo"]) == ["jq", "typo"]
    assert listed(["libjq1"], ["bash", "jq", "libjq1"]) == listed() == ["jq", "libjq1"]
    assert listed(installed=["bash"]) == [] == list(tmp_path.iterdir())
