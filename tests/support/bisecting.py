"""Bisections of a made-up history on a made-up host, through the real git and the real search."""

import math
import random
import subprocess
from dataclasses import dataclass
from typing import NamedTuple

from ansible_collections.fsrig.testbed.plugins.plugin_utils.bisecting.boots import Boot
from ansible_collections.fsrig.testbed.plugins.plugin_utils.bisecting.history import History
from ansible_collections.fsrig.testbed.plugins.plugin_utils.bisecting.search import (
    AMONG,
    FOUND,
    SEVERAL,
    Search,
)

BOOT_SECONDS, SAMPLE_SECONDS = 300, 30


def make_history(tree, count, parents=None):
    """Empty commits, by default in a line. `parents` has each one's parents by number. Returns them."""
    subprocess.run(["git", "init", "-q", "-b", "main", tree], check=True)
    stream = ""
    for n in range(count):
        stream += f"commit refs/heads/main\nmark :{n + 1}\ncommitter fsrig <> {10**9 + n} +0000\n"
        stream += f"data <<END\nChange {n}\nEND\n"
        for place, parent in enumerate(parents[n] if parents else ()):
            stream += f"{'merge' if place else 'from'} :{parent + 1}\n"
    marks = tree / ".git/marks"
    fast_import = ["git", "-C", tree, "fast-import", "--quiet", f"--export-marks={marks}"]
    subprocess.run(fast_import, input=stream, text=True, check=True)
    by_mark = dict(line.split() for line in marks.read_text().splitlines())
    return [by_mark[f":{n + 1}"] for n in range(count)]


def with_merges(count, draw):
    """Parents as in Linux: a main line that merges branches of older bases, some with merges of their own."""
    parents, main = [[]], [0]

    def add(*own):
        parents.append(list(own))
        return len(parents) - 1

    def branch(base, length, depth):
        tip = base
        for _ in range(length):
            is_merge = depth and draw.random() < 0.03
            tip = add(tip, branch(base, draw.randint(1, 30), depth - 1)) if is_merge else add(tip)
        return tip

    while len(parents) < count:
        main.append(add(main[-1], branch(draw.choice(main[-30:]), draw.randint(1, 80), 1)))
    return parents, main


class Tree:
    """Commits go by their numbers here. Who contains what is worked out apart from fsrig's code."""

    def __init__(self, folder, count, merges=False):
        line = [[n - 1][:n] for n in range(count + 1)], [0] * 11
        parents, main = with_merges(count + 1000, random.Random(1)) if merges else line
        self.commits = make_history(folder, len(parents), parents)
        # With merges, some branches begin before the old end.
        self.history = History(folder, self.commits[main[10]], self.commits[-1])
        self.number = {commit: n for n, commit in enumerate(self.commits)}
        self.ancestors = []
        for n, own in enumerate(parents):
            self.ancestors.append(1 << n)
            for parent in own:
                self.ancestors[n] |= self.ancestors[parent]
        self.range = [n for n in range(len(parents)) if not self.ancestors[main[10]] >> n & 1]

    def level(self, steps):
        """A function of the commit, from {number: factor}."""
        return lambda commit: math.prod(
            factor for n, factor in steps.items() if self.ancestors[self.number[commit]] >> n & 1
        )


@dataclass
class Host:
    """Noise is in logarithms. `slope` and `walk` are its drift in each boot."""

    draw: random.Random
    level: object
    sample: float = 0.05
    boot: float = 0.02
    slope: float = 0.0
    walk: float = 0.0
    outliers: float = 0.0  # the share of boots that are 30% slow
    broken: object = ()
    boots: int = 0
    samples: int = 0
    drift: float = 0.0

    def __call__(self, order):
        if order.commit in self.broken:
            return [Boot(order.commit, order.purpose, {}, "It does not build.")]
        self.boots, self.samples = self.boots + 1, self.samples + order.samples
        self.drift += self.slope + self.draw.gauss(0, self.walk)
        luck = self.draw.gauss(0, self.boot) + math.log(0.7) * (self.draw.random() < self.outliers)
        mean = math.log(self.level(order.commit)) + self.drift + luck
        logs = [self.draw.gauss(mean, self.sample) for _ in range(order.samples)]
        return [Boot(order.commit, order.purpose, {"rate": logs})]


class Trial(NamedTuple):
    outcome: str  # right, wrong, or the search's own where it names no commit or too few
    boots: int
    hours: float


def simulate(tree, draw, lasting, passing=None, **host):
    """One search. `lasting` has the steps that make the ends differ, and `passing` those that cancel."""
    steps = dict(passing or {})
    for n, factor in lasting.items():
        steps[n] = steps.get(n, 1) * factor
    measure = Host(draw, tree.level(steps), **host)
    search = Search(tree.history, measure, 0.05)
    outcome = search.run()
    named = [
        {tree.number[it] for it in found.step.suspects} for found in search.results if found.is_confirmed
    ]
    if outcome in (FOUND, AMONG):
        # To name one of two steps as the culprit is wrong.
        outcome = "right" if lasting and set(lasting) <= named[0] else "wrong"
    elif outcome == SEVERAL and any(not suspects & set(steps) for suspects in named):
        outcome = "wrong"
    elif outcome == SEVERAL and len(lasting) > 1 and set(lasting) <= set().union(*named):
        outcome = "right"
    seconds = measure.boots * BOOT_SECONDS + measure.samples * SAMPLE_SECONDS
    return Trial(outcome, measure.boots, seconds / 3600)


def commit_all(tree, subject):
    def git(*words):
        who = ["-c", "user.name=fsrig", "-c", "user.email=", "-c", "gc.auto=0", "-c", "core.compression=0"]
        return subprocess.check_output(["git", "-C", tree, *who, *words], text=True).strip()

    if not (tree / ".git").exists():
        git("init", "-q", "-b", "main")
    git("add", "--all", "--force")
    git("commit", "-q", "-m", subject)
    return git("rev-parse", "HEAD")


def state_of(tree):
    """Any write to a tree, or to its .git, changes this."""
    return {path: path.lstat().st_mtime_ns for path in (tree, *tree.rglob("*"))}
