"""Runs over real sshd processes and sudo, whose connections a proxy cuts or silences."""

import contextlib
import json
import os
import signal
import threading
from collections import Counter

import pytest

from tests.support.native import ROOT, Lab, rows, samples
from tests.support.sshd import PHASES, Host, Proxy

pytestmark = [pytest.mark.root, pytest.mark.slow]
SMALL = [{"name": "scratch", "kind": "loop", "size": "64m"}]


def study(lab, filesystems, wait):
    """Each sample waits for a condition, logs itself, and has its process id as its value."""
    workload = {
        "tool": "command",
        "timeout": "200s",
        "env": {"LAB": str(lab.home)},
        "run": f'cd "$LAB"; {wait}; echo $$ >> taken; echo "id: $$"',
        "metrics": {"id": {"pattern": r"id: (\d+)", "unit": "1", "better": "higher"}},
    }
    recipes = {name: {"type": "ext4"} for name in filesystems}
    return lab.write("study.yml", json.dumps({"filesystems": recipes, "workloads": {"w": workload}}))


@contextlib.contextmanager
def playbook(lab, name, *arguments, **variables):
    """A running playbook. One that hangs is killed, which fails the test."""
    process = lab.start(lab.command(name, *arguments, **variables))
    watchdog = threading.Timer(400, os.killpg, (process.pid, signal.SIGKILL))
    watchdog.start()
    try:
        yield process
    finally:
        watchdog.cancel()
        process.kill()
        process.wait()


def test_a_pool_counts_each_sample_once_though_every_phase_loses_its_connection():
    with Lab(SMALL, ["cut", "silent", "plain"]) as lab, contextlib.ExitStack() as stack:
        # As an installed collection: without fsrig's callback, and pipelining only where a host asks for it.
        settings = f"[defaults]\ncollections_path = {ROOT}/collections\ninternal_poll_interval = 0.01"
        lab.env["ANSIBLE_CONFIG"] = str(lab.write("ansible.cfg", settings))
        # This host's mkfs outlasts its keepalives. The third host has fsrig's own, which take 40 s.
        hasty = {"ansible_ssh_extra_args": "-o ServerAliveInterval=1", "ansible_pipelining": True}
        silences = {phase: [Proxy.silence] for phase in PHASES} | {"mkfs": [Proxy.silence, lambda _: None]}
        plain = {"mkfs": [Proxy.silence, Proxy.cut], "after-runner": [Proxy.cut]}
        hosts = [
            Host(lab, "cut", {phase: [Proxy.cut] for phase in PHASES}, ansible_pipelining=True),
            Host(lab, "silent", silences, **hasty),
            # Without pipelining, Ansible itself cannot give sudo a password after a .bashrc that prints.
            Host(lab, "plain", plain, sudo="Defaults !authenticate", ansible_become_password=""),
        ]
        for host in hosts:
            stack.enter_context(host)
        lab.write("cut/fail-a-poll", "")
        # No round ends until every host has begun one, and has met its fault in a sample.
        wait = "until [ $(ls */mkfs.log | wc -l) = 3 ] && ! ls */armed | grep -qx sample"
        asked = {"bench_study": study(lab, "ab", f"{wait}; do sleep 0.2; done"), "bench_run": "run"}
        with playbook(lab, "bench", bench_pool=True, bench_rounds=3, **asked) as process:
            output = process.communicate()[0]
        assert process.returncode == 0, output

        for host in hosts:
            assert not any(host.proxy.faults.values()), output
            assert host.read("mkfs.log").split() == ["began", "ended"] * 2, output
            assert f"{host.folder.name} is back" in output
        assert not (lab.home / "cut/fail-a-poll").exists()
        assert "plain: still working after 30 s: Make and mount the filesystem" in output
        counted = [row for row in rows(lab.results / "run") if row["metric"] == "id"]
        assert {(row["status"], row["counted"]) for row in counted} == {("ok", "true")}
        assert sorted(int(float(row["value"])) for row in counted) == sorted(
            map(int, (lab.home / "taken").read_text().split())
        )
        assert Counter((row["round"], row["filesystem"]) for row in counted) == {
            (number, filesystem): 1 for number in "123" for filesystem in "ab"
        }


def test_a_refusal_stops_a_host_at_once_and_a_resume_waits_for_a_boot():
    names = ["password", "hostkey", "away", "tty", "stranger"]
    with Lab(SMALL, names, bench_poll_interval=1) as lab, contextlib.ExitStack() as stack:

        def change_password(proxy):
            password.set_password("another")
            proxy.cut()

        def change_key(proxy):
            hostkey.known_hosts.write_text(away.known_hosts.read_text())
            proxy.cut()

        def go_down(proxy):
            proxy.is_down = True
            proxy.cut()

        password = stack.enter_context(Host(lab, "password", {"sample": [change_password]}))
        hostkey = stack.enter_context(Host(lab, "hostkey", {"mkfs": [change_key]}))
        away = stack.enter_context(Host(lab, "away", {"fetch": [go_down]}))
        stack.enter_context(Host(lab, "tty", sudo="Defaults requiretty"))
        stranger = stack.enter_context(Host(lab, "stranger", ansible_user="nobody"))
        asked = {"bench_study": study(lab, "a", "true"), "bench_run": "run", "bench_rounds": 1}
        with playbook(lab, "bench", fsrig_reboot_timeout=5, **asked) as process:
            output = process.communicate()[0]
        assert process.returncode > 0, output
        for cause in (
            "password: sudo refused the password",
            "hostkey: ssh refused the host's key",
            "away: The host did not answer for",
            "tty: sudo is set to requiretty, and Ansible's pipelining",
            "stranger: The host refused the SSH key or password",
        ):
            assert cause in output, output
        assert (lab.results / "run/report.html").exists(), output
        # One try may count twice, as sudo asks again. pam_faillock locks the account at three.
        assert password.read("failed-logins").count("failed") in (1, 2)
        assert (hostkey.proxy.logins, stranger.proxy.logins) == (2, 1)

        with playbook(lab, "bench", "--limit", "away", **asked) as process:
            assert any("away is not answering" in line and "up to 30 min" in line for line in process.stdout)
            away.proxy.is_down = False
            output = process.stdout.read()
            assert process.wait() == 0, output
        assert [sample["status"] for sample in samples(lab.results / "run", "away")] == ["ok"]
        assert away.read("mkfs.log").split() == ["began", "ended"]
        lab.playbook("teardown", "--limit", "away")
        assert not list(lab.state(2).glob("targets/*.json"))


def test_ansibles_own_modules_get_through_a_slow_login_and_lost_connections():
    def role(name, tasks, **variables):
        return {"include_role": {"name": f"fsrig.testbed.{name}", "tasks_from": tasks}, "vars": variables}

    faults = {f"before-{module}": [Proxy.cut] for module in ("stat", "command", "apt")}
    with Lab(SMALL, ["one"]) as lab, Host(lab, "one", faults, ansible_ssh_timeout=5) as host:
        host.proxy.first_login_takes = 6
        tasks = [
            role("fsrig", "hold"),
            role("kernel", "copy", kernel_file=str(lab.write("linux.deb", "a kernel"))),
            role("fsrig", "drivers"),
            role("fsrig", "packages", fsrig_needs=["xz"], fsrig_packages={"xz": ["made-up"]}),
        ]
        play = [{"hosts": "all", "gather_facts": False, "become": True, "tasks": tasks}]
        with playbook(lab, lab.write("play.yml", json.dumps(play))) as process:
            output = process.communicate()[0]
        assert process.returncode == 0, output
        assert "one is not answering (Connection to 127.0.0.1 port" in output, output
        assert not any(host.proxy.faults.values()), output
        assert (lab.home / "tools/kernel/linux.deb").read_text() == "a kernel"
