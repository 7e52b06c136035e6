"""Telling a refusal from an outage, and naming long waits. tests/playbooks/test_network.py has real ones."""

import time

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.remote.link import refusal
from ansible_collections.fsrig.testbed.plugins.plugin_utils.terminal.waits import Waits

DENIED = "lab@host: Permission denied (publickey,gssapi-with-mic,password)."


@pytest.mark.parametrize(
    ("said", "advice"),
    [
        (DENIED, "refused the SSH key or password"),
        ("Received disconnect from ::1 port 22:2: Too many authentication failures", "refused the SSH key"),
        ("Invalid/incorrect password: Permission denied, please try again.", "refused the SSH key"),
        ("Missing sudo password", "Add -K"),
        ("Incorrect su password", "refused the password"),
        ("lab is not in the sudoers file.", "does not let this user"),
    ],
)
def test_a_refusal_is_named(said, advice):
    assert advice in refusal(said)


@pytest.mark.parametrize(
    "said",
    [
        f"System is booting up. Unprivileged users are not permitted to log in yet.\n{DENIED}",
        "ssh: connect to host server port 22: No route to host",
        "ssh: connect to host server port 22: Permission denied",
        "Timeout (12s) waiting for privilege escalation prompt: ",
        "sudo: unable to resolve host server: Name or service not known",
    ],
)
def test_an_outage_is_no_refusal(said):
    assert refusal(said) == ""


def test_a_long_task_is_named_ever_less_often():
    waits = Waits()
    waits.begin("a", "Reboot")
    waits.begin("b", "Quick")
    waits.end("b")
    now = time.monotonic()
    said = {second: lines for second in range(0, 1800, 10) if (lines := waits.due(now + second))}
    assert list(said) == [30, 60, 120, 240, 480, 960, 1560]
    assert said[120] == ["a: still working after 2 min: Reboot"]
