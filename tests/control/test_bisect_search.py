"""The search on made-up hosts, a few seeds each. benchmarks/bisecting.py has the rates."""

import random

import numpy as np
import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.bisecting.search import Search

from tests.support.bisecting import Host, Tree, simulate

SEEDS = range(3)


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    return Tree(tmp_path_factory.mktemp("line"), 1000)


@pytest.fixture(scope="module")
def merges(tmp_path_factory):
    return Tree(tmp_path_factory.mktemp("merges"), 1000, merges=True)


def outcomes(tree, *steps, **host):
    return {simulate(tree, random.Random(seed), *steps, **host).outcome for seed in SEEDS}


@pytest.mark.parametrize(
    ("lasting", "passing", "host"),
    [
        pytest.param({200: 0.85}, {}, {}, id="one step"),
        pytest.param({1: 0.85}, {}, {}, id="the first commit"),
        pytest.param({1000: 1.15}, {}, {}, id="the last commit"),
        pytest.param({200: 0.85}, {450: 0.2, 600: 5}, {}, id="a passing bug after the step"),
        pytest.param({800: 0.85}, {450: 0.2, 600: 5}, {}, id="a passing bug before the step"),
        pytest.param({520: 0.85}, {450: 0.2, 600: 5}, {}, id="a passing bug around the step"),
        pytest.param({200: 0.85, 700: 0.85}, {}, {}, id="two steps"),
        pytest.param({200: 0.7, 700: 1.2}, {}, {}, id="a step that is partly undone"),
        pytest.param({200: 0.85}, {}, {"slope": 0.005}, id="drift"),
        pytest.param({200: 0.85}, {}, {"outliers": 0.05}, id="outliers"),
        pytest.param({200: 0.85}, {}, {"sample": 0, "boot": 0}, id="no noise"),
    ],
)
def test_it_names_the_lasting_steps(line, lasting, passing, host):
    assert outcomes(line, lasting, passing, **host) == {"right"}


def test_a_passing_bug_as_large_as_the_step_is_not_blamed(line):
    assert outcomes(line, {900: 0.85}, {450: 0.85, 600: 1 / 0.85}) == {"several"}


def test_equal_ends_are_not_bisected(line):
    assert outcomes(line, {}, {450: 0.2, 600: 5}) == {"no-change"}


def test_a_change_that_is_spread_over_all_commits_names_none(line):
    search = Search(line.history, Host(random.Random(1), lambda it: 0.5 ** (line.number[it] / 1000)), 0.05)
    assert search.run() in ("unconfirmed", "several")
    assert not any(it.is_confirmed for it in search.results)


def test_a_step_among_commits_that_do_not_build(line):
    host = Host(
        random.Random(1), line.level({205: 0.85}), broken=line.commits[200:210] + line.commits[400:600]
    )
    search = Search(line.history, host, 0.05)
    assert search.run() == "among" and search.results[0].step.suspects == line.commits[200:211]


def test_a_search_resumes_from_its_boots_after_the_host_has_shifted(line):
    host = Host(random.Random(1), line.level({200: 0.85}))
    (whole := Search(line.history, host, 0.05)).run()
    host.drift = 0.3
    search = Search(line.history, host, 0.05, boots=whole.boots[:12])
    assert search.run() == "found" and search.results[0].step.suspects == [line.commits[200]]


def test_each_commit_contains_its_ancestors(merges):
    history = merges.history
    counts = history.summed(np.arange(len(history.commits)) >= history.first)
    in_range = sum(1 << n for n in merges.range)
    expected = [bin(merges.ancestors[merges.number[it]] & in_range).count("1") for it in history.commits]
    assert list(counts) == expected


def test_merges_and_their_branches(merges):
    history = merges.history
    merge = [it for it, parents in history.parents.items() if parents[1:]][5]
    for commit in (merge, history.parents[merge][1]):
        assert outcomes(merges, {merges.number[commit]: 0.85}) == {"right"}


def test_a_step_before_the_old_end_that_some_branches_lack(merges):
    old = merges.number[merges.history.old]
    lacking = [n for n in merges.range if not merges.ancestors[n] >> old & 1]
    assert outcomes(merges, {lacking[len(lacking) // 2]: 0.85}, {old: 1.3}) == {"right"}
