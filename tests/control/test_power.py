"""When a host is power-cycled. The connection is a stand-in; tests/vm/test_unattended.py has a real hang."""

import pytest
from ansible.errors import AnsibleConnectionFailure
from ansible_collections.fsrig.testbed.plugins.action.bench_open import resume_command
from ansible_collections.fsrig.testbed.plugins.plugin_utils.remote import link
from ansible_collections.fsrig.testbed.plugins.plugin_utils.remote.link import HostLost, Link
from ansible_collections.fsrig.testbed.plugins.plugin_utils.remote.power import Power

NAME = "a'; touch owned; $(touch owned)"


class Host:
    """It is up once the file `up` exists."""

    transport = "stand-in"

    def __init__(self, folder, command='echo "$FSRIG_HOST" >>cycles; touch up', most=2):
        self.folder, self.said, self.tries, self.is_slow = folder, [], 0, False
        power = Power(command, {"host": NAME}, most, folder / "tally")
        self.link = Link(self, self.said.append, 60, lambda: power)

    def reset(self):
        pass

    def exec_command(self, command, sudoable):
        if not self.is_slow:
            raise AnsibleConnectionFailure("ssh: No route to host")
        return 0, command.partition(" ")[2].encode(), b""

    def call(self):
        def attempt(_):
            self.tries += 1
            if not (self.folder / "up").exists():
                raise AnsibleConnectionFailure("no answer")
            (self.folder / "up").unlink()
            return "answer"

        return self.link.call(attempt)

    @property
    def cycles(self):
        path = self.folder / "cycles"
        return path.read_text().splitlines() if path.exists() else []


@pytest.fixture(autouse=True)
def no_waiting(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(link.time, "sleep", lambda _: None)


def test_a_hung_host_is_cycled_after_the_timeout_and_only_so_often(tmp_path):
    host = Host(tmp_path)
    assert host.call() == "answer" and host.tries > 60 / 3
    assert host.call() == "answer"
    with pytest.raises(HostLost, match="fsrig_power_cycles is 2"):
        host.call()
    assert host.cycles == [NAME] * 2 and not (tmp_path / "owned").exists()


def test_a_host_that_a_reboot_has_waited_for_is_not_waited_for_again(tmp_path):
    host = Host(tmp_path)
    host.link.is_overdue = True
    assert host.call() == "answer" and host.tries == 3


def test_a_host_that_still_takes_a_login_is_never_cycled(tmp_path):
    host = Host(tmp_path)
    host.is_slow = True
    with pytest.raises(HostLost, match="did not answer"):
        host.call()
    assert not host.cycles


def test_a_host_that_stays_away_is_cycled_once(tmp_path):
    host = Host(tmp_path, "echo once >>cycles")
    with pytest.raises(HostLost, match="did not answer for 2 min"):
        host.call()
    assert host.cycles == ["once"]


def test_a_command_that_fails_is_named_without_its_text_or_output(tmp_path, capfd):
    host = Host(tmp_path, "echo hunter2; echo hunter2 >&2; exit 3")
    with pytest.raises(HostLost, match="fsrig_power_command ended with exit code 3") as lost:
        host.call()
    assert "hunter2" not in str([lost.value, host.said, capfd.readouterr()])


@pytest.mark.parametrize(
    "given",
    ["fsrig_power_command='ipmitool -H {{ bmc }} -P hunter2'", '{"bench_notify_command": "$x hunter2"}'],
)
def test_the_command_to_resume_leaves_the_commands_out(given):
    said = resume_command(["ansible-playbook", "bench.yml", "-e", given], "night")
    assert "hunter2" not in said and "_COMMAND_ARGUMENT:?}" in said
