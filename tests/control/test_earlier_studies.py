"""A run outlives a new edition of its shipped study."""

import shutil

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.opening import open_run
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import SHIPPED, load_study

from tests.support import released
from tests.support.synthetic import make_run

NAMES = ["concurrent-writes", "dax-msync", "mmap-faults", "pmem-fio", "raid-server"]


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return released.check_out(tmp_path_factory.mktemp("released")) / "studies"


def begin(path, file, only=""):
    return make_run(path, load_study(file, "smoke", only), rounds=1, scale="smoke", blocks=0).study


def resume(path, study, only=""):
    blank = dict.fromkeys(["rounds", "budget", "seed", "noise", "monitors"], "")
    asked = {"study": study, "only": only, "scale": "smoke", "results": path.parent, "run": path.name}
    return open_run(blank | asked, ["alpha"]).study


@pytest.mark.parametrize("name", NAMES)
def test_it_resumes_under_the_study_that_it_stored_and_keeps_its_claims_ids(old, tmp_path, name):
    stored, today = begin(tmp_path, old / f"{name}.yml"), load_study(name, "smoke")
    assert stored != today
    assert resume(tmp_path, name) == resume(tmp_path, SHIPPED / f"{name}.yml") == stored
    assert set(stored.claims) <= set(today.claims)


def test_another_selection_is_refused_for_that_alone(old, tmp_path):
    stored = begin(tmp_path, old / "raid-server.yml", "workload=mkfs")
    assert resume(tmp_path, "raid-server", "workload=mkfs") == stored
    with pytest.raises(FsrigError, match=r"the study changed: workloads\.fsck was added\. Put"):
        resume(tmp_path, "raid-server", "workload=mkfs,fsck")


def test_a_users_copy_that_has_changed_is_refused(old, tmp_path):
    mine = shutil.copy(old / "mmap-faults.yml", tmp_path)
    begin(tmp_path / "run", mine)
    shutil.copy(SHIPPED / "mmap-faults.yml", mine)
    with pytest.raises(FsrigError, match="cpus was local and is now all"):
        resume(tmp_path / "run", mine)
