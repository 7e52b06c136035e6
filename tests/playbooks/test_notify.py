"""bench_notify_command, with a stand-in that writes down what it is given."""

import os
import signal

import pytest

from tests.support.native import Lab, samples, wait_until

pytestmark = [pytest.mark.root, pytest.mark.slow]

STUDY = """
title: $(touch owned) {{ 1 + 1 }}
rounds: 3
filesystems: [ext4]
workloads:
  w:
    tool: command
    run: 'echo n: 7'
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


def test_a_study_that_is_refused_is_told_of():
    with Lab(bench_notify_command=f"{NOTIFY}; echo hunter2; exit 4") as lab:
        done = lab.playbook("bench", check=False, bench_study="no-such-study")
        assert (text := told(lab)).startswith("failed||\nThe run: failed.\n") and "no-such-study" in text
    assert "bench_notify_command ended with exit code 4" in done.stdout and "hunter2" not in done.stdout


@pytest.mark.long
def test_ctrl_c_and_the_end_of_the_resumed_run_are_told_of():
    with Lab() as lab:
        given = {"bench_study": lab.write("study.yml", STUDY), "bench_run": "night"}
        argv = lab.command(
            "bench", "-v", **given, bench_notify_command=NOTIFY, fsrig_power_command="x hunter2"
        )
        first = lab.start(argv)
        wait_until(lambda: first.poll() is not None or samples(lab.results / "night"))
        os.killpg(first.pid, signal.SIGINT)
        output = first.communicate()[0]
        assert (text := told(lab)).startswith("interrupted|night|") and "seven" in text

        output += lab.run(argv).stdout
        text = told(lab)
        assert text.startswith("finished|night|holds\tseven\tlocal\tscratch\nRun night: finished.\n")
        assert (lab.results / "night/report.txt").read_text().strip() in text
        stored = [path.read_bytes() for path in lab.results.rglob("*") if path.is_file()]
        assert not any(b"hunter2" in it for it in [output.encode(), *stored])
        assert not (lab.home / "owned").exists()


@pytest.mark.long
def test_a_killed_playbook_is_told_of():
    with Lab(bench_notify_command=NOTIFY) as lab:
        first = lab.start(lab.command("bench", bench_study=lab.write("study.yml", STUDY), bench_run="night"))
        wait_until(lambda: first.poll() is not None or samples(lab.results / "night"))
        os.killpg(first.pid, signal.SIGKILL)
        first.communicate()
        assert told(lab) == "interrupted|night|\nRun night: interrupted.\n"
