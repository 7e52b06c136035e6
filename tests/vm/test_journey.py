"""A new user's way from a bare server to a comparison, on two of the VM's disks."""

import gzip
import json
import subprocess

import pytest

from tests.support import journey
from tests.support.native import BIN

pytestmark = pytest.mark.authoring


def test_discover_run_export_rerun_and_compare(vm, tmp_path):
    reach = vm.variables
    disks = reach["vm_spare_disks"][:2]
    # Comment out what was chosen before, and uncomment the disk's own line.
    edits = [rf"s/^( +)- \{{/\1# - {{/; \|device: \S?{disk}\b| s/# - \{{/- {{/" for disk in disks]
    # What a user has in ~/.ssh/config.
    ssh = f"{reach['ansible_ssh_args']} -o HostName={reach['ansible_host']} -o Port={reach['ansible_port']}"
    try:
        names = journey.follow(
            tmp_path, "rack7,", edits, ANSIBLE_SSH_ARGS=ssh, ANSIBLE_REMOTE_USER="root", ANSIBLE_TIMEOUT="60"
        )
    finally:
        vm.playbook("playbooks/teardown.yml", fsrig_teardown_all=True)
        # Other tests need them blank.
        vm.run(f"for disk in {' '.join(disks)}; do blkdiscard -f -z $disk; done")

    for run, name, disk in zip(("sent", "results/there"), names, disks, strict=True):
        target = json.loads((tmp_path / run / "hosts/rack7/environment.json").read_text())["targets"][name]
        assert target["device"] == vm.run(["realpath", disk]).stdout.strip()

    subprocess.run([BIN / "fsrig", "export", "sent", "--anonymous"], cwd=tmp_path, check=True)
    named, anonymous = (
        gzip.decompress((tmp_path / file).read_bytes()).decode("latin-1")
        for file in ("here.tar.gz", "sent-anonymous.tar.gz")
    )
    asked = f"cat /etc/machine-id /sys/block/$(basename $(realpath {disks[0]}))/serial"
    for secret in ["rack7", f"Linux {vm.run('hostname').stdout.strip()} ", *vm.run(asked).stdout.split()]:
        assert secret in named
        assert secret not in anonymous
