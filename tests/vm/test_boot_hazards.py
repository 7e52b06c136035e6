"""A server with a GRUB password, a hand-edited menu and a data disk is left as it was, and still boots."""

import os
import re
import subprocess

import pytest

from tests.support.boot_hazards import DATA_FILE, HAND_EDIT, add_boot_hazards, boot_files
from tests.support.native import rows
from tests.support.vm import Guest

pytestmark = pytest.mark.kernels

STUDY = """
title: Two command lines
rounds: 1
filesystems: [ext4]
kernels:
  one: {args: side=one}
  two: {args: side=two, args_remove: quiet}
workloads:
  w: {tool: command, run: jq -n 1, packages: [jq]}
"""


@pytest.fixture
def server(tmp_path):
    guest = Guest(f"hazards-{os.getpid()}", tmp_path)
    try:
        guest.start()
        add_boot_hazards(guest)
        yield guest
    finally:
        guest.machine.destroy()


def boots(guest):
    """The command line of each boot."""
    return guest.run("cat /var/log/boots").stdout.splitlines()


def test_a_study_of_two_command_lines_leaves_the_server_as_it_was(server):
    server.run("echo 'cat /proc/cmdline >>/var/log/boots' >>/usr/local/sbin/fsrig-guest")
    server.run("mkdir /mnt/by-hand && mount -t tmpfs scratch /mnt/by-hand")
    before = boot_files(server)
    (server.folder / "study.yml").write_text(STUDY)
    settings = {
        "bench_study": server.folder / "study.yml",
        "bench_run": "lines",
        "storage_targets": [{"name": "fake", "kind": "memmap", "size": "256m"}],
        "fsrig_allow_reboot": True,
    }
    ssh, *login = server.machine.ssh("sleep 3600", user="lab")
    with subprocess.Popen([ssh, "-tt", *login], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as other:
        try:
            said = " ".join(server.playbook("bench.yml", "--check", **settings).stdout.split())
        finally:
            other.kill()
    assert "at boot: /mnt/by-hand (scratch)." in said and re.search(r"logins: lab on pts/\d+\.", said)
    assert boot_files(server) == before

    assert "/mnt/by-hand" in server.playbook("bench.yml", **settings).stdout
    measured = {(row["kernel_name"], row["status"]) for row in rows(server.results / "lines")}
    assert measured == {("one", "ok"), ("two", "ok")}

    said = " ".join(server.playbook("playbooks/teardown.yml", **settings).stdout.split())
    removal = re.search(r"apt-get purge jq libjq1 libonig5", said)
    assert removal, said
    server.run(removal[0] + " -y")
    # Installing and removing a library rewrites the loader's cache.
    assert {line for line in boot_files(server) ^ before if "/etc/ld.so.cache" not in line} == set()

    server.machine.down()
    server.start()
    assert server.run(["cat", DATA_FILE]).stdout == "five years of work\n"
    reserved, *trials, returned, last = (line.split() for line in boots(server))
    assert all(HAND_EDIT in line for line in (reserved, *trials, last))
    assert sorted(("side=one" in it, "side=two" in it, "quiet" in it) for it in trials) == [
        (False, True, False),
        (True, False, True),
    ]
    assert returned == last == [word for word in reserved if not word.startswith("memmap=")] != reserved
