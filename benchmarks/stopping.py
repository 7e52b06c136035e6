"""What looking after every round does to verdicts: seeded, and through the real verdict code."""

import argparse
import statistics
import sys

from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.stopping import MOST_ROUNDS
from ansible_collections.fsrig.testbed.plugins.plugin_utils.stats import looks
from ansible_collections.fsrig.testbed.plugins.plugin_utils.stats.intervals import MIN_ROUNDS

from tests.support.simulation import advice, shares, watch, wrong

NOISE, SHAPES = 0.05, ("normal", "one-sided", "dependent")
LATE = looks.until_decided(looks.LATE)
RULES = {
    "first full look at 20": LATE,
    "first full look at 4": looks.until_decided(looks.SOON),
    # The end of a run is a full look.
    "ended after every round": looks.until_decided(MIN_ROUNDS),
    "rounds: 3, and going on": looks.with_fixed_rounds(3),
    "rounds: 6, and going on": looks.with_fixed_rounds(6),
}
# The kind of claim, its truth, and the noise.
GAPS = (
    ("better", 2, 0.02),
    ("better", 2, 0.05),
    ("better", 1.2, 0.05),
    ("no-worse", 1, 0.02),
    ("no-worse", 1, 0.05),
)
# The kind of claim, and the range of its truth.
WORLDS = (("same", (1.0, 1.0)), ("better", (1.1, 1.1)), ("better", (0.9, 1.3)), ("same", (0.9, 1.1)))


def errors(trials: int) -> bool:
    print(f"Wrong verdicts for `better` on its edge, in {trials} runs of up to {MOST_ROUNDS} rounds a case")
    print(f"{'':26}" + "".join(f"{shape:>11}" for shape in SHAPES))
    is_met = True
    for title, rule in RULES.items():
        row = [wrong(shares(watch(rule, "better", 1.05, it, NOISE, MOST_ROUNDS, trials))) for it in SHAPES]
        print(f"{title:26}" + "".join(f"{share:11.1%}" for share in row), flush=True)
        is_met &= row[0] <= 0.05 and (rule is not LATE or max(row) <= 0.08)
    return is_met


def lengths(trials: int) -> None:
    print(f"\nRounds to a verdict in {trials} runs, first full look at 20: median and 99th percentile")
    for kind, truth, size in GAPS:
        rounds = sorted(it for _, it in watch(LATE, kind, truth, "normal", size, MOST_ROUNDS, trials))
        median, high = statistics.median_low(rounds), rounds[len(rounds) * 99 // 100]
        print(f"{kind:9} a ratio of {truth:<4} noise of {size:.0%}: {median:4} {high:4}", flush=True)


def advised(trials: int) -> None:
    print(f"\nRuns of 6 rounds that were told that more would likely settle them, out of {trials}")
    for kind, truths in WORLDS:
        found = advice(kind, truths, NOISE, 6, 1, trials)
        settled = [done for prospect, done in found if prospect and prospect.is_likely]
        print(
            f"{kind:7}{truths!s:12} {len(found)} open, {len(settled)} told, {sum(settled)} settled",
            flush=True,
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000, help="simulated runs for each case of the errors")
    trials = parser.parse_args().trials
    is_met = errors(trials)
    lengths(trials // 5)
    advised(trials // 10)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
