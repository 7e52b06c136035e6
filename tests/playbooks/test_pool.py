"""Three local hosts share a run, and one of them is killed."""

import json
import os
import signal
from collections import Counter

import pytest

from tests.support.native import Lab, rows, samples, wait_until

pytestmark = [pytest.mark.root, pytest.mark.slow]

STUDY = """
title: Sleeping
filesystems: {a: {type: ext4}, b: {type: ext4}}
workloads:
  w: {tool: command, run: 'touch f; sleep 2'}
claims:
  alike: {metric: elapsed, compare: {filesystem: [a, b]}, expect: same, margin: 50%}
"""


def counted(run):
    taken = [it for it in rows(run) if it["metric"] == "elapsed" and it["counted"] == "true"]
    return Counter((int(it["round"]), it["host"]) for it in taken)


def test_each_round_counts_once_though_a_host_is_killed_and_the_run_is_extended():
    with Lab([{"name": "scratch", "kind": "loop", "size": "64m"}], ["one", "two", "three"]) as lab:
        asked = {"bench_study": lab.write("study.yml", STUDY), "bench_run": "run", "bench_pool": True}
        run = lab.results / "run"
        playbook = lab.start(lab.command("bench", bench_rounds=5, **asked))
        # In the second block of its round, so that the first has to be given up too.
        wait_until(lambda: samples(run, "one"))
        wait_until(lambda: len(list(run.glob("hosts/one/blocks/*.json"))) == 2)
        wait_until((lab.home / "mnt0/scratch/fsrig-scratch").exists)
        wait_until(lambda: list((lab.home / "mnt0/scratch").rglob("f")))
        os.kill(int((lab.state(0) / "runner.pid").read_text()), signal.SIGKILL)
        output = playbook.communicate()[0]
        assert playbook.returncode and "The runner died" in output, output
        assert sorted(number for number, _ in counted(run)) == [1, 2, 3, 4, 5], output
        assert set(counted(run).values()) == {2}
        assert {host for _, host in counted(run)} == {"two", "three"}
        (claim,) = json.loads((run / "claims.json").read_text())["claims"]
        assert (claim["host"], claim["verdict"], claim["groups"][0]["rounds"]) == ("pool", "holds", 5)

        lab.playbook("bench", bench_rounds=6, **asked)
        assert sorted(number for number, _ in counted(run)) == [1, 2, 3, 4, 5, 6]
        assert set(counted(run).values()) == {2}


def test_one_machine_under_two_names_is_measured_once():
    with Lab([{"name": "scratch", "kind": "loop", "size": "64m"}], ["one", "two"]) as lab:
        lab.hosts["two"] = lab.hosts["one"]
        study = lab.write("study.yml", STUDY.replace("sleep 2", "sleep 0.1"))
        done = lab.playbook("bench", check=False, bench_study=study, bench_run="run", bench_rounds=1)
        assert done.returncode and "is the same machine as" in " ".join(done.stdout.split()), done.stdout
        assert list(counted(lab.results / "run").values()) == [2]
