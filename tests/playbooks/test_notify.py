"""bench_notify_command, with a stand-in that writes down what it is given."""

import os
import signal

import pytest

from tests.support.native import Lab, wait_until

pytestmark = [pytest.mark.root, pytest.mark.slow]

STUDY = """
title: $(touch owned) {{ 1 + 1 }}
rounds: 3
filesystems: [ext4]
workloads:
  w:
    tool: command
    run: |
      cd HOME; echo n: 7
      [ ! -e first ] || { touch waiting; timeout 600 sh -c "until [ -e go ]; do sleep 0.1; done"; }
      touch first
    metrics: {n: {pattern: 'n: (\\d+)', mechanism: true}}
claims:
  seven: {metric: n, expect: {value: [5, 9]}}
"""
# hunter2 stands for a password that no rule could find.
NOTIFY = 'true hunter2 {{ 1 + 1 }}; { echo "$FSRIG_STATUS|$FSRIG_RUN|$FSRIG_VERDICTS"; cat; } >t; mv t told'


def told(lab):
    wait_until((lab.home / "told").exists)
    text = (lab.home / "told").read_text()
    (lab.home / "told").unlink()
    return text


def stopped(lab, argv, number):
    """Signal the playbook during its second sample, and return its output."""
    lab.write("study.yml", STUDY.replace("HOME", str(lab.home)))
    playbook = lab.start(argv)
    wait_until(lambda: playbook.poll() is not None or (lab.home / "waiting").exists())
    os.killpg(playbook.pid, number)
    output = playbook.communicate()[0]
    lab.write("go", "")
    return output


def test_a_study_that_is_refused_is_told_of():
    with Lab(bench_notify_command=f"{NOTIFY}; echo hunter2; exit 4") as lab:
        done = lab.playbook("bench", check=False, bench_study="no-such-study")
        assert (text := told(lab)).startswith("failed||\nThe run: failed.\n") and "no-such-study" in text
    assert "bench_notify_command ended with exit code 4" in done.stdout and "hunter2" not in done.stdout


@pytest.mark.long
def test_ctrl_c_and_the_end_of_the_resumed_run_are_told_of():
    with Lab() as lab:
        given = {"bench_study": "study.yml", "bench_run": "night"}
        argv = lab.command("bench", **given, bench_notify_command=NOTIFY, fsrig_power_command="x hunter2")
        output = stopped(lab, argv, signal.SIGINT)
        assert (text := told(lab)).startswith("interrupted|night|") and "seven" in text

        output += lab.run([*argv, "-v"]).stdout
        text = told(lab)
        assert text.startswith("finished|night|holds\tseven\tlocal\tscratch\nRun night: finished.\n")
        assert (lab.results / "night/report.txt").read_text().strip() in text
        stored = [path.read_bytes() for path in lab.results.rglob("*") if path.is_file()]
        assert not any(b"hunter2" in it for it in [output.encode(), *stored])
        assert not (lab.home / "owned").exists()


@pytest.mark.long
def test_a_killed_playbook_is_told_of():
    with Lab(bench_notify_command=NOTIFY) as lab:
        stopped(lab, lab.command("bench", bench_study="study.yml", bench_run="night"), signal.SIGKILL)
        assert told(lab) == "interrupted|night|\nRun night: interrupted.\n"
