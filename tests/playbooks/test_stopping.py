"""A study with no rounds, through the real playbook: Ctrl-C, resuming, and going on with more time."""

import json
import os
import shlex
import signal

import pytest

from tests.support.native import Lab, samples, wait_until

pytestmark = [pytest.mark.root, pytest.mark.slow]

# Each sample prints the next line of its point's file of values.
STUDY = """
filesystems: [ext4]
workloads:
  w:
    tool: command
    matrix: {side: [first, second]}
    run: 'echo "rate: $(head -1 HOME/$side)"; sed -i 1d HOME/$side'
    metrics: {rate: {pattern: 'rate: (.*)', better: higher}}
claims:
  faster: {metric: rate, compare: {side: [first, second]}, expect: better}
"""


def prepare(lab, first):
    lab.write("first", "".join(f"{value}\n" for value in first))
    lab.write("second", "100\n" * len(first))
    return lab.write("study.yml", STUDY.replace("HOME", str(lab.home)))


def claim_of(run):
    (claim,) = json.loads((run / "claims.json").read_text())["claims"]
    return claim["verdict"], claim["groups"][0]["rounds"]


def test_ctrl_c_leaves_a_report_and_the_resumed_run_stops_at_its_verdict():
    with Lab(bench_run="run") as lab:
        study, run = prepare(lab, [200, 210, 190, 200, 205, 195, 200, 200]), lab.results / "run"
        playbook = lab.start(lab.command("bench", bench_study=study))
        wait_until(lambda: samples(run) or playbook.poll() is not None)
        os.killpg(playbook.pid, signal.SIGINT)
        output = playbook.communicate()[0]
        assert "for at most 30 min" in output and f"Report: {run}/report.html" in output
        assert "The run is unfinished" in (run / "report.txt").read_text()
        assert claim_of(run)[0] == "inconclusive"

        output = lab.run(shlex.split(output.splitlines()[-1])).stdout
        assert 'local: after round 4, the claim "faster" holds on scratch (emulated).' in output
        assert claim_of(run) == ("holds", 4) and len(samples(run)) == 8


def test_the_command_that_the_report_prints_goes_on_to_a_verdict():
    with Lab(bench_run="run") as lab:
        study, run = prepare(lab, [150, 100, 130] + [130] * 20), lab.results / "run"
        lines = lab.playbook("bench", bench_study=study, bench_rounds=3).stdout.splitlines()
        assert claim_of(run) == ("inconclusive", 3)
        (command,) = (line for line in lines if "-e bench_budget=" in line)
        lab.run(shlex.split(command))
        # By scipy, the 99.2% interval first lies above 1.05 after round 7.
        assert claim_of(run) == ("holds", 7) and len(samples(run)) == 14
