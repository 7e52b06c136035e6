"""Leaving the login session. busctl is a stand-in here; tests/vm/test_logout.py has the real systemd."""

import os

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import cgroups, session


@pytest.fixture
def host(tmp_path, monkeypatch):
    def make(membership, busctl):
        (tmp_path / "cgroup").write_text(membership)
        (tmp_path / "busctl").write_text(f"#!/bin/sh\ncd {tmp_path}\n{busctl}\n")
        (tmp_path / "busctl").chmod(0o755)
        monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "cgroup")
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
        return tmp_path / "cgroup"

    return make


def test_leaving_waits_until_systemd_has_moved_the_process(host):
    move = '(sleep 0.1; echo "0::/system.slice/$8" > cgroup) >/dev/null 2>&1 &'
    membership = host("0::/user.slice/user-1000.slice/session-3.scope", move)
    session.leave("runner")
    assert membership.read_text() == f"0::/system.slice/runner-{os.getpid()}.scope\n"


@pytest.mark.parametrize("membership", ["0::/", "4:memory:/docker/1f\n0::/", "0::/system.slice/ssh.service"])
def test_outside_a_session_systemd_is_not_asked(host, membership):
    kept = host(membership, "echo asked > cgroup")
    session.leave("runner")
    assert kept.read_text() == membership


def test_a_scope_that_never_starts_is_named(host):
    host("0::/user.slice/user-0.slice/session-1.scope", "true")
    with pytest.raises(FsrigError, match="did not start runner-"):
        session.leave("runner", patience=0.05)
