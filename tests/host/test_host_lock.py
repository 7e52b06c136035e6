import fcntl
import os

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils import host_lock
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.modules import host_state


def owner(run, playbook):
    return {
        "run": run,
        "purpose": f'run "{run}"',
        "playbook": playbook,
        "who": f"root@{playbook}",
        "host": "db",
    }


FIRST, RESUMED, SECOND = owner("a", "one"), owner("a", "again"), owner("b", "two")


@pytest.fixture
def held(tmp_path):
    assert host_lock.take(tmp_path, FIRST, 600) is None
    return tmp_path


def age(state_dir):
    os.utime(state_dir / host_lock.HOLD, (0, 0))


def test_the_second_run_is_told_who_holds_the_host(held):
    assert 'locked by run "a", started by root@one' in host_lock.take(held, SECOND, 600)["message"]
    host_lock.release(held, SECOND)
    assert host_lock.take(held, SECOND, 600)
    host_lock.release(held, FIRST)
    assert host_lock.take(held, SECOND, 600) is None


def test_a_silent_hold_expires_and_its_run_may_not_go_on(held):
    age(held)
    assert host_lock.take(held, SECOND, 600) is None
    with pytest.raises(FsrigError, match='run "b" now has'):
        host_lock.require(held, "a")


def test_a_holder_known_to_be_dead_is_not_waited_for(held):
    assert host_lock.take(held, SECOND, 600, dead="one") is None


def test_long_work_keeps_the_hold(held):
    with host_lock.busy(held):
        age(held)
        assert "working on the storage" in host_lock.take(held, SECOND, 600, dead="one")["message"]
    assert host_lock.take(held, SECOND, 600)


def test_a_runner_keeps_out_all_but_its_own_run(held):
    (held / host_lock.RUNNER).write_text("4242")
    with (held / host_lock.RUNNER).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert host_lock.take(held, RESUMED, 600)
        age(held)
        host_lock.release(held, FIRST)
        assert "kill 4242" in host_lock.take(held, SECOND, 600, dead="one")["message"]
        assert host_lock.take(held, RESUMED, 600) is None


@pytest.mark.root
def test_a_second_name_for_the_machine_is_refused_and_releases_nothing(held):
    alias = {**FIRST, "host": "alias"}
    samples = host_lock.blocks_folder(held, "a") / "block"
    samples.mkdir(parents=True)
    assert 'is the same machine as "db"' in host_lock.take(held, alias, 600)["message"]
    host_state.work({"hold": "released", "folder": held, "owner": alias, "fetched": True}, False)
    assert samples.exists()
    assert host_lock.is_held_by(held, FIRST)

    # Also when the first has finished, and another run has come between.
    host_lock.release(held, FIRST)
    assert host_lock.take(held, {**SECOND, "host": "alias"}, 600) is None
    age(held)
    assert "same machine" in host_lock.take(held, {**RESUMED, "host": "alias"}, 600)["message"]
    assert host_lock.take(held, RESUMED, 600) is None
