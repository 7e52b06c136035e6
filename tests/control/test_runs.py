"""The control node's side of a run, without a host."""

import copy
import shlex

import pytest
import yaml
from ansible_collections.fsrig.testbed.plugins.action.bench_open import resume_command
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.folder import HostFolder
from ansible_collections.fsrig.testbed.plugins.plugin_utils.remote import crash_log
from ansible_collections.fsrig.testbed.plugins.plugin_utils.remote.following import parse_poll
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs import consistency, opening
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.location import Location
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run

from tests.support.native import ROOT
from tests.support.packages import packages

ENVIRONMENT = {
    "kernel": "6.1.0-1",
    "kernel_build": "#1",
    "cmdline": "quiet",
    "boot_id": "a",
    "packages": {"xfsprogs": "6.1"},
    "tuning": {"governor": "performance"},
    "cpu": {"model": "X", "microcode": "1", "mitigations": {}},
    "tools": {"fio": {"version": "3.33", "path": "/a"}},
    "targets": {"t": {"kind": "pmem", "size": 1, "device": "/dev/pmem0"}},
}


def asked(tmp_path, **variables):
    blank = dict.fromkeys(["only", "rounds", "budget", "seed", "noise"], "")
    study = str(ROOT / "tests/data/studies/small-writes.yml")
    return {
        **blank,
        "study": study,
        "scale": "quick",
        "monitors": [],
        "results": tmp_path,
        "run": "r",
        **variables,
    }


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"kernel": "6.12.0"}, "kernel was 6.1.0-1 and is now 6.12.0"),
        ({"cmdline": "mitigations=off"}, "cmdline was quiet"),
        ({"tools": {"fio": {"version": "3.36"}}}, "tools.fio.version was 3.33 and is now 3.36"),
        ({"packages": {"xfsprogs": "6.13"}}, "packages.xfsprogs was 6.1 and is now 6.13"),
    ],
)
def test_a_changed_host_is_refused_by_name(change, named):
    with pytest.raises(FsrigError, match=named):
        consistency.require_same_host("r", ENVIRONMENT, {**ENVIRONMENT, **change})


def test_a_reboot_is_no_change():
    rebooted = copy.deepcopy(ENVIRONMENT) | {"boot_id": "b"}
    rebooted["targets"]["t"]["device"] = "/dev/pmem1"
    assert consistency.require_same_host("r", ENVIRONMENT, rebooted) is None


@pytest.mark.parametrize(
    ("change", "named"),
    [({"seed": "2"}, "bench_seed"), ({"only": "bs=4k"}, "matrix.bs"), ({"budget": "1h"}, "bench_budget")],
)
def test_a_resumed_run_keeps_its_settings(tmp_path, change, named):
    opening.claim(opening.open_run(asked(tmp_path, seed=1, rounds=3), ["h"]))
    again = opening.open_run(asked(tmp_path), ["h", "i"]).request
    assert (again.seed, again.rounds, again.hosts) == (1, 3, ["h", "i"])
    with pytest.raises(FsrigError, match=named):
        opening.open_run(asked(tmp_path, **change), ["h"])


def test_two_runs_of_the_same_second_get_two_folders(tmp_path, monkeypatch):
    monkeypatch.setattr(opening.time, "strftime", lambda _: "20260101-000000")
    first, second = (opening.open_run(asked(tmp_path, run=""), ["h"]) for _ in range(2))
    opening.claim(first)
    opening.claim(second)
    assert len(list(tmp_path.glob("20260101-000000-*/run.json"))) == 2


def test_a_run_follows_its_folder_also_when_another_takes_its_name(tmp_path):
    opening.claim(made := opening.open_run(asked(tmp_path), ["h"]))
    host = Run(Location(made.path, made.request.id), made.request, made.study).host("h")
    host.save_config("before", b"")
    made.path.rename(tmp_path / "renamed")
    opening.claim(opening.open_run(asked(tmp_path), ["h"]))
    host.save_config("after", b"")
    assert {path.relative_to(tmp_path).parts[0] for path in tmp_path.rglob("*.config")} == {"renamed"}

    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "renamed").rename(tmp_path / "elsewhere/moved")
    with pytest.raises(FsrigError, match="no longer in"):
        host.save_config("lost", b"")
    assert not (tmp_path / "renamed").exists()


def test_a_folder_of_other_files_is_not_taken_for_a_run(tmp_path):
    (tmp_path / "r").mkdir()
    (tmp_path / "r/report.html").write_text("mine")
    with pytest.raises(FsrigError, match="is not a run"):
        opening.open_run(asked(tmp_path), ["h"])


@pytest.mark.parametrize("name", ["../..", "/etc", "..", ".", "a/b"])
def test_no_name_leads_out_of_the_results(tmp_path, name):
    assert HostFolder(tmp_path, name).path.resolve().parent == tmp_path / "hosts"
    with pytest.raises(FsrigError):
        opening.open_run(asked(tmp_path, run=name), ["h"])


def test_a_newer_format_is_refused(tmp_path, capsys):
    (tmp_path / "run.json").write_text('{"format": 99}')
    assert main(["status", str(tmp_path)]) == 2
    assert "Upgrade fsrig" in capsys.readouterr().err
    with pytest.raises(FsrigError, match="not a run folder"):
        Run.open(tmp_path / "nowhere")


def test_a_poll_leaves_out_a_torn_line():
    poll = parse_poll('motd\r\nfsrig-poll 75 0 boot\r\n{"id": "a"}\r\n{"id": "b"}')
    assert (poll.running, poll.began, poll.boot_id, poll.records) == (True, True, "boot", [{"id": "a"}])


def test_last_words_end_at_the_next_boot():
    log = "ok\n[1.0] BUG: unable to handle\x1b\n[1.1] Kernel panic\nRebooting in 1 seconds..\nOops: later\n"
    assert crash_log.excerpt(log) == "[1.0] BUG: unable to handle\n[1.1] Kernel panic"
    assert crash_log.excerpt("all is well") == ""


def test_the_resume_command_names_the_run_once():
    argv = ["/x/ansible-playbook", "bench.yml", "-i", "my lab"]
    command = resume_command(argv, "r")
    assert command == "ansible-playbook bench.yml -i 'my lab' -e bench_run=r"
    assert resume_command(shlex.split(command), "r") == command
    setting = shlex.split(resume_command(argv, "it's {{ x }}"))[-1]
    assert yaml.load(setting, yaml.BaseLoader) == {"bench_run": "it's {{ x }}"}
    assert "!unsafe" in setting


@pytest.mark.parametrize(
    ("system", "expected"),
    [
        (("debian", "12", "Debian"), {"libaio1", "mariadb-server-core", "linux-perf"}),
        (("debian", "13", "Debian"), {"libaio1t64", "mariadb-server-core"}),
        (("ubuntu", "20.04", "Debian"), {"libaio1", "mariadb-server-core-10.3", "linux-tools-5.4"}),
        (("ubuntu", "22.04", "Debian"), {"libaio1", "mariadb-server-core-10.6"}),
        (("ubuntu", "24.10", "Debian"), {"libaio1t64", "mariadb-server-core"}),
        (("rocky", "9.4", "RedHat"), {"libaio", "mariadb-server", "perf"}),
    ],
)
def test_package_names(system, expected):
    host = {"os": dict(zip(("id", "version", "family"), system, strict=True)), "kernel": "5.4"}
    assert expected <= set(packages(["fio-runtime", "mariadb", "perf"], host))
