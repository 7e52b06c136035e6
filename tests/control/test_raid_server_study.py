"""The raid-server study against its source."""

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study


@pytest.mark.parametrize("scale", ["smoke", "quick", "published"])
def test_both_filesystems_keep_their_barriers_and_take_the_arrays_geometry(scale):
    study = load_study("raid-server", scale)
    assert {(each.mount, each.mkfs, each.align) for each in study.filesystems.values()} == {("", "", True)}
    assert {claim.workload for claim in study.claims.values()} == set(study.workloads)
    assert {figure.workload for figure in study.figures} == set(study.workloads)


def test_published_scale_has_the_sizes_that_the_source_gives():
    options = {name: each.options for name, each in load_study("raid-server", "published").workloads.items()}
    assert (options["sequential"]["bs"], options["random"]["bs"]) == (2 * 1024 * 1024, 4096)
    assert (options["mariadb"]["rows"], options["postgresql"]["rows"]) == (10_000_000, 100_000)
    assert (options["pgbench"]["scale"], options["pgbench"]["transactions"]) == (1000, 1000)
