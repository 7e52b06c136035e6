"""A plan's space is compared with what each stack offers, and not with one device."""

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study

from tests.support.studies import PaperRun, load, target


def plan(study, size, count):
    return PaperRun(study, {"t": {**target(4, size), "count": count}}, rounds=1).plan


def test_postgres_filesystems_fits_the_published_six_drives_of_100_gb():
    assert plan(load_study("postgres-filesystems", "published"), 100 * 10**9, 6)["space"] > 100 * 10**9


@pytest.mark.parametrize(
    ("stack", "devices"),
    [
        ("type: xfs, under: [{md: {level: 0}}]", 4),
        ("type: xfs, under: [{md: {level: 10}}, crypt]", 2),
        ("type: xfs, under: [lvm]", 4),
        ("type: btrfs", 4),
        ("type: btrfs, mkfs: -d raid1", 2),
        ("type: btrfs, mkfs: --data raid5", 3),
        ("type: zfs", 4),
        ("type: zfs, vdev: mirror", 1),
        ("type: zfs, vdev: raidz2", 2),
    ],
)
def test_four_devices_store_what_their_redundancy_leaves(tmp_path, stack, devices):
    def study(gib):
        workload = f"{{tool: fio, options: {{rw: write, size: {gib}g}}}}"
        return load(tmp_path, f"filesystems: {{s: {{count: 4, {stack}}}}}\nworkloads: {{w: {workload}}}")

    assert plan(study(10 * devices - 1), 10 * 2**30, 4)
    with pytest.raises(FsrigError, match="the study needs"):
        plan(study(10 * devices + 1), 10 * 2**30, 4)


def test_a_stack_that_will_be_skipped_needs_no_space(tmp_path):
    stacks = "{plain: {type: xfs}, none-left: {type: xfs, under: [{lvm: {snapshot: 20g}}]}}"
    workload = "{tool: fio, options: {rw: write, size: 8g}}"
    assert plan(load(tmp_path, f"filesystems: {stacks}\nworkloads: {{w: {workload}}}"), 10 * 2**30, 1)
