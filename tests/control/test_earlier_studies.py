"""A run can be resumed after a later release has changed its shipped study."""

import shutil

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.opening import open_run, version
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study import narrow
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import SHIPPED, load_study

from tests.support.synthetic import make_run

NAMES = ["concurrent-writes", "dax-msync", "mmap-faults", "pmem-fio", "raid-server"]


def begin(path, name, only="", **request):
    """With an earlier edition of the study, which had other mount options."""
    study = load_study(name, "smoke", only)
    next(iter(study.filesystems.values())).mount = "nodiratime"
    asked = {"only": narrow.asked_for(only), "fsrig": version(), **request}
    return make_run(path, study, rounds=1, scale="smoke", blocks=0, **asked).study


def resume(path, study, only=""):
    blank = dict.fromkeys(["rounds", "budget", "seed", "noise", "monitors"], "")
    asked = {"study": study, "only": only, "scale": "smoke", "results": path.parent, "run": path.name}
    return open_run(blank | asked, ["alpha"]).study


@pytest.mark.parametrize("release", [{"format": 1}, {"format": 2}, {"fsrig": "0.0.1"}], ids=str)
@pytest.mark.parametrize("name", NAMES)
def test_it_resumes_under_the_study_that_it_stored(tmp_path, name, release):
    stored = begin(tmp_path, name, **release)
    assert stored != load_study(name, "smoke")
    assert resume(tmp_path, name) == resume(tmp_path, SHIPPED / f"{name}.yml") == stored


@pytest.mark.parametrize("written_as", [1, 2])
def test_another_selection_is_refused(tmp_path, written_as):
    stored = begin(tmp_path, "raid-server", "workload=mkfs", format=written_as)
    assert resume(tmp_path, "raid-server", "workload=mkfs") == stored
    with pytest.raises(FsrigError, match=r"the study changed: .*workloads\.fsck was added"):
        resume(tmp_path, "raid-server", "workload=mkfs,fsck")


def test_a_users_copy_that_has_changed_is_refused(tmp_path):
    begin(tmp_path / "run", "mmap-faults", format=2)
    with pytest.raises(FsrigError, match="mount was nodiratime"):
        resume(tmp_path / "run", shutil.copy(SHIPPED / "mmap-faults.yml", tmp_path))


def test_a_shipped_study_that_was_edited_under_this_release_is_refused(tmp_path):
    begin(tmp_path, "mmap-faults")
    with pytest.raises(FsrigError, match="mount was nodiratime"):
        resume(tmp_path, "mmap-faults")
