"""A recipe that is changed in the filesystem role's data reaches the real mkfs."""

import subprocess

from tests.support.native import Lab

LARGE_INODES = {"xfs": {"mkfs": "-i size=1024"}}


def xfs_info(lab):
    return subprocess.check_output(["xfs_info", lab.home / "mnt0/scratch"], text=True)


def test_provisioning_takes_a_changed_recipe():
    with Lab() as lab:
        lab.playbook("provision", filesystem_recipes=LARGE_INODES)
        assert "isize=1024" in xfs_info(lab)
