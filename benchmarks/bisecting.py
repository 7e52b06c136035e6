"""How often the real search names the right commit, in how many boots and hours. It is seeded.

Arguments keep only the cases whose names begin with one of them.
"""

import random
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.support.bisecting import Tree, simulate

COMMITS = 10_000


def steps(*factors, **host):
    """Lasting steps, each at a random commit."""

    def run(tree, draw):
        places = draw.sample(tree.range, len(factors))
        return simulate(tree, draw, dict(zip(places, factors, strict=True)), **host)

    return run


def drifting(tree, draw):
    return steps(0.85, slope=draw.choice([-0.005, 0.005]))(tree, draw)


def passing_bug(factor, step=None, start=None):
    """A bug that lasts for 15% of the commits, beside a lasting step of 15%."""

    def run(tree, draw):
        length = len(tree.range) * 15 // 100
        first = start or draw.choice(tree.range[:-length])
        bug = {first: factor, first + length: 1 / factor}
        return simulate(tree, draw, {step or draw.choice(tree.range): 0.85}, bug)

    return run


def unbuildable(tree, draw):
    """Ten stretches of 100 commits do not build."""
    starts = draw.sample(tree.range[:-101], 10)
    return steps(0.85, broken={it for n in starts for it in tree.commits[n : n + 100]})(tree, draw)


# Each has its history, its seeds, and a function of the tree and the seeded generator.
CASES = {
    "15% down": ("line", 500, steps(0.85)),
    "15% up": ("line", 50, steps(1.15)),
    "50% down": ("line", 30, steps(0.5)),
    "no step": ("line", 100, steps()),
    "drift, steady 0.5% a boot": ("line", 200, drifting),
    "drift, random 0.5% a boot": ("line", 50, steps(0.85, walk=0.005)),
    "bug of 80% from 450 to 599, step at 200 of 1,000": ("short", 100, passing_bug(0.2, 200, 450)),
    "bug of 80%, both anywhere": ("line", 200, passing_bug(0.2)),
    "bug of 15%, both anywhere": ("line", 50, passing_bug(0.85)),
    "two steps of 7.8%": ("line", 200, steps(0.85**0.5, 0.85**0.5)),
    "two steps of 15%": ("line", 30, steps(0.85, 0.85)),
    "merges": ("merges", 200, steps(0.85)),
    "unbuildable, 10% of commits": ("line", 50, unbuildable),
    "noise of 4% a boot": ("line", 50, steps(0.85, boot=0.04)),
    "outliers, 3% of boots 30% slow": ("line", 50, steps(0.85, outliers=0.03)),
}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        trees = {
            "line": Tree(Path(name, "line"), COMMITS),
            "short": Tree(Path(name, "short"), 1000),
            "merges": Tree(Path(name, "merges"), COMMITS, merges=True),
        }
    print(f"{COMMITS:,} commits; noise of 5% a sample and 2% a boot; 5 minutes a boot and 30 s a sample")
    for case, (tree, seeds, run) in CASES.items():
        if case.startswith(tuple(sys.argv[1:]) or ""):
            found = [run(trees[tree], random.Random(f"{case} {seed}")) for seed in range(seeds)]
            outcomes, boots, hours = zip(*found, strict=True)
            shares = ", ".join(f"{name} {many / seeds:.1%}" for name, many in Counter(outcomes).most_common())
            most = statistics.quantiles(boots, n=10)[-1]
            print(
                f"{case}, {seeds} seeds: {shares}; median {statistics.median(boots):.0f} boots and "
                f"{statistics.median(hours):.1f} h, 9 in 10 within {most:.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
