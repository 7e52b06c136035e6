"""Hosts that share the rounds, on paper. tests/playbooks/test_pool.py has real ones."""

import json
import math
import random
from collections import Counter
from dataclasses import replace

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan import planner
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.folder import save_run
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.model import Request, Sample
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.build import write_report
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs import consistency, pooling
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run
from ansible_collections.fsrig.testbed.plugins.plugin_utils.stats.between_hosts import host_variance
from ansible_collections.fsrig.testbed.plugins.plugin_utils.stats.intervals import of_rounds
from scipy import stats

from tests.support.reports import small_study
from tests.support.synthetic import environment, target

HOSTS = ["rack1", "rack2", "rack3"]


class PaperPool:
    """The real folder and the real way of taking a round. Only the measuring is made up."""

    def __init__(self, path, study=None, ratios=None, rounds=9, **asked):
        study, self.ratios = study or small_study(), ratios or {}
        request = Request("1", path.name, study.name, "quick", 1, rounds, HOSTS, pool=True, **asked)
        self.run, self.dead, self.draw = Run(path, request, study), set(), random.Random(1)
        save_run(path, request, study)
        for name in HOSTS:
            self.run.host(name).save_environment(environment(hostname=name))
        plan = planner.make_plan(study, request, environment())
        self.run.host(HOSTS[0]).save_plan(plan | {"asked_rounds": rounds})

    def is_working(self, name):
        return name not in self.dead

    def step(self, name, ends=True):
        with pooling.locked(self.run) as run:
            host = run.host(name)
            if not (block := pooling.take(run, name, self.is_working)):
                if pooling.is_over(run, name, self.is_working):
                    host.save_plan(host.plan, finished=True)
                return None
        place = (block.id, block.target, block.round, block.attempt, block.variant)
        level = self.ratios.get(name, 1.3) if block.filesystem == "xfs" else 1
        rates = ({"rate": level * self.draw.lognormvariate(0, 0.01)} for _ in block.tasks)
        taken = [Sample(it.id, *place, it.workload, it.point, "ok", "", next(rates)) for it in block.tasks]
        host.add_samples(taken if ends else taken[:1])
        host.save_block(replace(block, outcome="done" if ends else None))
        return block

    def finish(self):
        while [name for name in HOSTS if self.is_working(name) and self.step(name)]:
            pass
        return Run.open(self.run.path)


def hosts_by_round(run):
    found = {}
    for name in HOSTS:
        for sample in run.host(name).counted:
            found.setdefault(sample.round, Counter())[name] += 1
    return found


def claim_of(run, anonymous=False):
    write_report(run.path, anonymous)
    (claim,) = json.loads((run.path / "claims.json").read_text())["claims"]
    return claim


def test_each_round_is_whole_on_one_host_and_there_is_one_verdict(tmp_path, capsys):
    run = PaperPool(tmp_path / "run").finish()
    assert hosts_by_round(run) == {number: {HOSTS[(number - 1) % 3]: 8} for number in range(1, 10)}
    claim = claim_of(run)
    assert (claim["host"], claim["verdict"], claim["groups"][0]["rounds"]) == ("pool", "holds", 9)
    assert claim["groups"][0]["hosts"] == pytest.approx(dict.fromkeys(HOSTS, 1.3), rel=0.02)
    assert claim["remarks"][0].startswith("Ratio by host: rack")
    assert "9 rounds shared by 3 hosts" in (run.path / "details.txt").read_text()
    main(["status", str(run.path)])
    assert capsys.readouterr().out.count("finished, 24 samples") == 3
    assert main(["compare", str(run.path), str(run.path), "--fail-on-regression"]) == 0


def test_a_free_host_takes_the_next_round(tmp_path):
    pool = PaperPool(tmp_path / "run")
    assert pool.step("rack1").round == 1
    assert [pool.step("rack2").round for _ in range(5)] == [2, 2, 3, 3, 4]
    assert pool.step("rack1").round == 1


def test_a_dead_host_s_round_is_taken_whole_by_another_and_counted_once(tmp_path):
    pool = PaperPool(tmp_path / "run", ratios={"rack1": 100})
    pool.step("rack1")
    pool.step("rack1", ends=False)
    while pool.step("rack2"):
        pass
    assert not Run.open(pool.run.path).host("rack2").finished
    pool.dead.add("rack1")
    run = pool.finish()
    assert {number: sum(it.values()) for number, it in hosts_by_round(run).items()} == dict.fromkeys(
        range(1, 10), 8
    )
    assert all(len(it) == 1 and "rack1" not in it for it in hosts_by_round(run).values())
    assert claim_of(run)["groups"][0]["ratio"] == pytest.approx(1.3, rel=0.02)
    assert run.host("rack2").finished
    # The host comes back with the block that it had gone on measuring.
    back = run.host("rack1")
    back.save_block(replace(back.open_block, outcome="done"))
    assert Run.open(run.path).host("rack1").counted == []


def test_a_host_that_disagrees_is_named_and_keeps_the_claim_open(tmp_path):
    run = PaperPool(tmp_path / "run", ratios={"rack1": 1.6, "rack2": 1.0, "rack3": 1.6}, rounds=30).finish()
    claim = claim_of(run)
    assert claim["verdict"] == "inconclusive"
    assert "rack2 disagrees with the other hosts: its ratio is " in claim["reason"]
    assert claim["more_rounds"] is None
    assert "host2 disagrees" in claim_of(run, anonymous=True)["reason"]
    assert not [
        path for path in run.path.glob("*.*") if path.name != "run.json" and b"rack2" in path.read_bytes()
    ]


def test_a_pool_is_exported_without_its_names(tmp_path):
    run = PaperPool(tmp_path / "run").finish()
    assert main(["export", str(run.path), "--anonymous", "-o", str(tmp_path / "out.tar.gz")]) == 0
    assert len(Run.open(tmp_path / "out.tar.gz").measured().judged[0].counted) == 72


def test_under_a_budget_the_pool_stops_once_the_claim_is_settled(tmp_path):
    run = PaperPool(tmp_path / "run", rounds=3, budget=3600).finish()
    assert (claim_of(run)["verdict"], claim_of(run)["groups"][0]["rounds"]) == ("holds", 3)
    assert max(hosts_by_round(run)) <= 3 + len(HOSTS)
    assert all(host.finished for host in run.hosts.values())


@pytest.mark.parametrize(("behind", "patience"), [(5, 10), (50, 0)])
def test_a_host_waits_for_a_look_only_if_it_is_due_within_a_tenth_of_a_block(tmp_path, behind, patience):
    """Blocks take 100 s. The fourth round is on a host that began late."""
    pool = PaperPool(tmp_path / "run", ratios=dict.fromkeys(HOSTS, 1.06), rounds=3, budget=36000)
    clocks = {"rack1": 1000 + behind, "rack2": 1000, "rack3": 1000}

    def step(name, ends=True):
        block, clocks[name] = pool.step(name, ends), clocks[name] + 100
        times = {"ended": clocks[name], "outcome": "done"} if ends else {}
        pool.run.reread().host(name).save_block(replace(block, started=clocks[name] - 100, **times))

    for name in [*HOSTS, *HOSTS, "rack1", "rack2", "rack2"]:
        step(name)
    step("rack1", ends=False)
    schedule = pool.run.reread().host("rack2").schedule()
    assert schedule.decision_wait() == pytest.approx(patience)
    assert schedule.spent == 400


def test_kernels_take_turns_within_each_host_s_round(tmp_path):
    study = small_study({"compare": {"kernel": ["a", "b"]}}, kernels={"a": {}, "b": {"args": "x"}})
    pool = PaperPool(tmp_path / "run", study, rounds=3)
    blocks = [pool.step(name) for _ in range(4) for name in HOSTS]
    assert {(it.round, it.variant) for it in blocks} == {
        (it.round, other.variant) for it in blocks for other in blocks
    }
    assert [it.round for it in blocks] == [1, 2, 3] * 4
    assert pool.step("rack1") is None


def test_the_spread_is_that_of_an_analysis_of_variance():
    draw = random.Random(3)
    rounds = {
        name: [draw.gauss(shift, 0.02) for _ in range(5)]
        for name, shift in zip(HOSTS, (0, 0.05, 0.1), strict=True)
    }
    everything = [value for own in rounds.values() for value in own]
    spread = host_variance(of_rounds(everything), {name: of_rounds(own) for name, own in rounds.items()})
    within = sum(map(stats.tvar, rounds.values())) / 3
    assert spread.deviation == pytest.approx(
        math.sqrt((stats.f_oneway(*rounds.values())[0] - 1) * within / 5)
    )
    assert spread.widened.error == pytest.approx(stats.sem([stats.tmean(own) for own in rounds.values()]))


@pytest.mark.parametrize(
    ("facts", "said"),
    [
        ({"kernel": "6.12.0"}, "kernel is .* there and 6.12.0 here"),
        ({"cmdline": "root=UUID=2 mitigations=off"}, "cmdline is quiet there and mitigations=off here"),
        ({"memory": 2**30}, "memory is .* there and 1 GiB here"),
        ({"targets": {"socket0": target(cores=4)}}, "targets.socket0.cpus is"),
    ],
)
def test_an_unlike_host_is_refused_by_name(facts, said):
    lead = environment(cmdline="root=UUID=1 quiet")
    twin = environment({"socket0": target(serial="OTHER", device="/dev/pmem1")}, cmdline="root=UUID=2 quiet")
    consistency.require_alike("rack1", lead, twin)
    with pytest.raises(FsrigError, match=f"cannot share rounds with rack1, because {said}"):
        consistency.require_alike("rack1", lead, twin | facts)
