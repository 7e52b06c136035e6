"""A recipe that is changed in the filesystem role's data reaches the real mkfs."""

import json
import subprocess

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs import rerun

from tests.support.native import Lab, samples

pytestmark = [pytest.mark.root, pytest.mark.slow]

LARGE_INODES = {"xfs": {"mkfs": "-i size=1024"}}


def xfs_info(lab):
    return subprocess.check_output(["xfs_info", lab.home / "mnt0/scratch"], text=True)


def test_provisioning_takes_a_changed_recipe_and_prints_its_commands():
    with Lab() as lab:
        checked = lab.playbook("provision", "--check", filesystem_recipes=LARGE_INODES).stdout
        told = lab.playbook("provision", "-v", filesystem_recipes=LARGE_INODES).stdout
        for command in ("losetup --find --show", "wipefs --all", "mkfs.xfs -f -i size=1024", "mount -t xfs"):
            assert f"local: $ {command} " in checked
            assert command in told
        assert "isize=1024" in xfs_info(lab)


def test_a_run_takes_a_changed_recipe_and_never_mixes_it_with_another():
    workload = {
        "tool": "command",
        "run": 'xfs_info "$(findmnt -no TARGET -T .)"',
        "metrics": {"inode": {"pattern": r"isize=(\d+)"}},
    }
    study = {
        "filesystems": {"changed": {"recipe": "xfs"}, "plain": {"type": "xfs"}},
        "workloads": {"w": workload},
    }
    with Lab(bench_rounds=1) as lab:
        path = lab.write("study.yml", json.dumps(study))
        run = lab.bench(path, filesystem_recipes=LARGE_INODES)
        # 512 bytes is mkfs.xfs's default.
        assert {it["filesystem"]: it["metrics"]["inode"] for it in samples(run)} == {
            "changed": 1024,
            "plain": 512,
        }

        refused = lab.playbook("bench", bench_study=path, bench_run="run", bench_rounds=2, check=False)
        assert refused.returncode and "filesystems.changed.mkfs" in refused.stdout
        with rerun.earlier_run(str(run)) as earlier:
            asked = {"scale": "smoke", "only": "", "monitors": [], "noise": None}
            assert earlier.load(asked, asked).filesystems["changed"].mkfs == "-i size=1024"
