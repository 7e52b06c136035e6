"""The VM as a server in use. The tests share one instance, and run in order."""

import json
import os
import re
import subprocess

import pytest

from tests.support.boot_hazards import DATA_FILE, HAND_EDIT, add_boot_hazards, boot_files
from tests.support.native import BIN, ROOT, samples
from tests.support.vm import Guest

pytestmark = pytest.mark.server

# Node 1 has CPUs 2 and 3, and the image isolates CPU 3.
LOCAL_CPUS = [2]
STUDY = """
title: A shallower NVMe queue
rounds: 3
filesystems: [xfs]
kernels:
  stock: {}
  shallow: {args: nvme.io_queue_depth=64}
workloads:
  reads:
    tool: fio
    matrix: {rw: [randread, read], bs: [4k, 8k, 16k, 32k, 64k, 128k, 256k, 512k]}
    options: {direct: 1, size: 8m, time_based: 1, runtime: 1}
  queue:
    tool: command
    host: {queue: {scheduler: none}}
    run: cat /sys/block/nvme*c*n1/queue/nr_requests | sed -n '1s/^/requests /p'
    metrics: {requests: {pattern: 'requests (\\d+)', unit: requests, better: higher}}
claims:
  fewer: {workload: queue, metric: requests, compare: {kernel: [shallow, stock]}, expect: worse}
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    # Discovery reads each empty disk to its end, so there are few, and small.
    folder = tmp_path_factory.mktemp("server")
    guest = Guest(f"server-{os.getpid()}", folder, server=True, disks=3, disk_size="512m")
    try:
        guest.start()
        guest.put(ROOT / "plugins/module_utils", "/root")
        guest.put(ROOT / "tests/support/counters_guest.py", "/root")
        yield guest
    finally:
        guest.machine.destroy()


def seen(server, device, line):
    return json.loads(server.run(["python3", "counters_guest.py", device, line]).stdout)


def test_the_server_is_as_described(server):
    login = server.run("umask; locale decimal_point; sudo -n true || echo asks", user="lab")
    assert login.stdout.split() == ["0077", ",", "asks"]
    server.run("test -d /sys/firmware/efi && systemctl is-active agent && systemctl is-active container")
    assert server.run("lsblk -dno TYPE $(findmnt -no SOURCE /)").stdout == "lvm\n"
    assert server.run("cat /sys/devices/system/cpu/isolated").stdout == "3\n"
    assert server.run("cat /sys/block/nvme*c*n1/device/numa_node").stdout == "1\n1\n"
    copy = server.run("grep ' /srv/container/host ' /proc/$(pgrep -fx 'sleep infinity')/mountinfo").stdout
    assert " ro," in copy and " master:" in copy


@pytest.mark.parametrize(
    "device", ["/dev/disk/by-id/nvme-QEMU_NVMe_Ctrl_multipath", "/dev/mapper/server-root"]
)
def test_reads_are_counted_on_multipath_nvme_and_on_lvm(server, device):
    counts = seen(server, device, f"dd if={device} of=/dev/null bs=1M count=64 iflag=direct")["counts"]
    # The system reads from its root volume too.
    assert 64 << 20 <= counts["read_bytes"] < 68 << 20


def test_a_neighbour_on_the_same_cpu_is_flagged(server):
    server.run("systemd-run --unit=hog taskset -c 0 md5sum /dev/zero")
    try:
        flag = seen(server, "/dev/vda", "taskset -c 0 timeout 2 sha1sum /dev/zero || true")["flag"]
    finally:
        server.run("systemctl stop hog")
    assert re.search(r"mainly md5sum \(pid \d+\), used \d+% of the sample's CPU time", flag)


def test_an_md_check_is_seen_even_if_it_has_ended(server):
    disks = " ".join(server.variables["vm_spare_disks"][:2])
    server.run(f"mdadm --create /dev/md9 --run -l1 -n2 --size=64M --assume-clean {disks} && udevadm settle")
    read = "dd if=/dev/md9 of=/dev/null bs=1M count=16 iflag=direct"
    check = (
        "cd /sys/block/md9/md; echo check >sync_action; until grep -q idle sync_action; do sleep 0.2; done"
    )
    try:
        assert "traffic" not in seen(server, "/dev/md9", read)["flag"]
        assert "mainly the check of /dev/md9, made" in seen(server, "/dev/md9", f"{read}; {check}")["flag"]
    finally:
        server.run(f"mdadm --stop /dev/md9 && mdadm --zero-superblock {disks}")


def test_from_discovery_to_a_verdict_on_two_command_lines(server, tmp_path):
    add_boot_hazards(server, server.variables["vm_spare_disks"][2])
    # The edited menu must be in effect, or the host's own command line would change during the run.
    server.machine.down()
    server.start()
    before, reach = boot_files(server), server.variables
    (tmp_path / "password").write_text("sudo-password")
    # What a user has in ~/.ssh/config, or gives with -u and -K.
    ssh = f"{reach['ansible_ssh_args']} -o HostName={reach['ansible_host']} -o Port={reach['ansible_port']}"
    env = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE")} | {
        "PATH": f"{BIN}:{os.environ['PATH']}",
        "ANSIBLE_SSH_ARGS": ssh,
        "ANSIBLE_TIMEOUT": "60",
        "ANSIBLE_REMOTE_USER": "lab",
        "ANSIBLE_BECOME_PASSWORD_FILE": str(tmp_path / "password"),
    }

    def shell(line):
        print(f"$ {line}", flush=True)
        subprocess.run(["sh", "-ec", line], cwd=tmp_path, env=env, input="", check=True, timeout=5400)

    shell("fsrig init .")
    (tmp_path / "study.yml").write_text(STUDY)
    # fio is built on the control node, as the emulated guest is slow.
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/all.yml").write_text(f"vm_sysroot: {reach['vm_sysroot']}\n")
    shell("ansible-playbook fsrig.testbed.discover -i rack7,")
    shell(r"sed -i '/# - {.*by-id.nvme/ s/# - /- /; /fsrig_allow_reboot/ s/false/true/' discovered.yml")
    shell("ansible-playbook fsrig.testbed.bench -i discovered.yml -e bench_study=study.yml -e bench_run=here")
    shell("fsrig export results/here")
    shell("ansible-playbook fsrig.testbed.teardown -i discovered.yml")

    run = tmp_path / "results/here"
    taken = samples(run)
    flags = [each["flags"]["disturbed"] for each in taken if "disturbed" in each["flags"]]
    # Nothing but the agent and fsrig's own logins runs on this host.
    ours = [flag for flag in flags if not re.search(r"mainly agent \(pid", flag)]
    print(
        *flags,
        f"Of {len(taken)} samples, {len(flags)} were flagged, {len(ours)} for our own processes.",
        sep="\n",
    )
    assert [each["reason"] for each in taken if each["status"] != "ok"] == []
    assert len(taken) >= 100 and len(ours) < 0.02 * len(taken)
    (claim,) = json.loads((run / "claims.json").read_text())["claims"]
    assert claim["verdict"] == "holds", claim["reason"]
    for each in taken:
        assert each["proof"]["cpus"] == LOCAL_CPUS
        assert HAND_EDIT in each["proof"]["kernel"]["cmdline"].split()
        if each["workload"] == "reads":
            assert each["metrics"]["device_read"] > 0 and "cached" not in each["flags"]
        else:
            # An NVMe queue keeps one entry free.
            assert each["metrics"]["requests"] == {"stock": 1023, "shallow": 63}[each["kernel_name"]]

    assert boot_files(server) == before
    command_line = server.run("cat /proc/cmdline").stdout
    assert HAND_EDIT in command_line and "io_queue_depth" not in command_line
    server.run(f"test -s {DATA_FILE}")
