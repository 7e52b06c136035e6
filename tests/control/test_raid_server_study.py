"""The raid-server study against its source."""

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.filesystems import recipes
from ansible_collections.fsrig.testbed.plugins.module_utils.units import GIB, parse_size
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.budget import TargetPlan
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.points import points_on
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study import variants
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.matrix import TargetCapacity


@pytest.mark.parametrize("scale", ["smoke", "quick", "published"])
def test_both_filesystems_keep_their_barriers_and_take_the_arrays_geometry(scale):
    study = load_study("raid-server", scale)
    assert {(each.mount, each.align) for each in study.filesystems.values()} == {("", True)}
    assert {claim.workload for claim in study.claims.values()} == set(study.workloads)
    assert {figure.workload for figure in study.figures} == set(study.workloads)


def test_published_scale_has_the_sizes_that_the_source_gives():
    options = {name: each.options for name, each in load_study("raid-server", "published").workloads.items()}
    assert (options["sequential"]["bs"], options["random"]["bs"]) == (2 * 1024 * 1024, 4096)
    assert (options["mariadb"]["rows"], options["postgresql"]["rows"]) == (10_000_000, 100_000)
    assert (options["pgbench"]["scale"], options["pgbench"]["transactions"]) == (1000, 1000)


@pytest.mark.parametrize(("name", "share"), [("raid-server", 0), ("concurrent-writes", 1 / 64)])
def test_only_here_mkfs_leaves_the_inode_tables_unwritten(name, share):
    study = load_study(name)
    assert {variants.mkfs_share(study, workload) for workload in study.workloads} == {share}
    options = recipes.parse(study.filesystems["ext4"].model_dump()).mount_options()
    assert options == ([] if share else ["noinit_itable"])


@pytest.mark.parametrize("size", ["20g", "9313g", "100t"])
def test_four_rounds_of_quick_take_about_two_hours_on_any_size_of_device(size):
    """9313 GiB is the article's array: five data disks of 2 TB."""
    study, host = load_study("raid-server"), TargetCapacity("t", 8, parse_size(size), 32 * GIB, "disk")
    assert 1.5 < TargetPlan(host, points_on(study, host)).seconds(study, 4) / 3600 < 2.5
