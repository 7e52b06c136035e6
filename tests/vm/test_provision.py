"""provision.yml on the emulated NVDIMM."""

import re

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.long]
TARGETS = {"storage_targets": [{"name": "socket0", "kind": "pmem", "socket": 0}]}


def changes(done):
    return int(re.search(r"vm +: ok=\d+ +changed=(\d+)", done.stdout)[1])


def test_a_second_run_changes_nothing_and_check_mode_says_what_it_would_erase(vm):
    try:
        assert changes(vm.playbook("playbooks/provision.yml", **TARGETS)) > 0
        mount = vm.run("findmnt -no SOURCE,UUID,OPTIONS /mnt/fsrig/socket0").stdout
        assert "dax=always" in mount
        assert changes(vm.playbook("playbooks/provision.yml", **TARGETS)) == 0

        checked = vm.playbook("playbooks/provision.yml", "--check", filesystem_recipe="ext4-dax", **TARGETS)
        assert changes(checked) > 0
        erased = f'target "socket0" ({mount.split()[0]}) would be erased. It holds fsrig\'s own filesystem'
        assert erased in " ".join(checked.stdout.split())
        assert vm.run("findmnt -no SOURCE,UUID,OPTIONS /mnt/fsrig/socket0").stdout == mount
    finally:
        vm.playbook("playbooks/teardown.yml", **TARGETS)
