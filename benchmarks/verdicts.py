"""How often verdicts are wrong, and how often they decide: seeded, and through the real verdict code."""

import argparse
import itertools
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support.simulation import EDGES, EXPECTS, NOISES, simulate, wrong

SIZES, ROUNDS, GROUPS = (0.02, 0.15), (3, 6, 10), (1, 12)
DECISIONS = (
    ("a 20% gap, 5% noise, 6 rounds: better holds", "holds", ("better", 1.2, 0.05, 6)),
    ("a 20% gap, 5% noise, 6 rounds: same is contradicted", "contradicted", ("same", 1.2, 0.05, 6)),
    ("no gap, 2% noise, 10 rounds: same holds", "holds", ("same", 1.0, 0.02, 10)),
    ("a ratio of 1.7, 2% noise, 6 rounds: 1.5 to 1.9 holds", "holds", ("ratio", 1.7, 0.02, 6)),
)


def errors(trials: int) -> bool:
    print(f"Wrong verdicts with the truth on the edge: the worst case of each kind, {trials} runs a case")
    print(f"{'':10}" + "".join(f"{noise:>10}" for noise in NOISES))
    worst = 0.0
    for kind in EXPECTS:
        truths = [truth for name, truth in EDGES if name == kind]
        cases = list(itertools.product(truths, SIZES, ROUNDS, GROUPS))
        row = [max(wrong(simulate(kind, t, noise, *rest, trials)) for t, *rest in cases) for noise in NOISES]
        print(f"{kind:10}" + "".join(f"{share:10.1%}" for share in row), flush=True)
        worst = max(worst, *row)
    return worst <= 0.05


def decisions(trials: int) -> bool:
    print(f"\n{'Right verdicts, for one group':56}" + "".join(f"{noise:>10}" for noise in NOISES))
    enough = True
    for title, verdict, (kind, truth, size, rounds) in DECISIONS:
        row = [simulate(kind, truth, noise, size, rounds, 1, trials)[verdict] for noise in NOISES]
        print(f"{title:56}" + "".join(f"{share:10.1%}" for share in row))
        enough &= row[0] >= 0.9
    return enough


def limits(trials: int) -> None:
    print("\nOutside the method's assumptions: wrong verdicts for `better` in 3, 6 and 10 rounds")
    for title, noise in (("skew on one side only", "one-sided"), ("rounds correlated at 0.7", "dependent")):
        row = [wrong(simulate("better", 1.05, noise, 0.05, rounds, 1, trials)) for rounds in ROUNDS]
        print(f"{title:26}" + "".join(f"{share:10.1%}" for share in row))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000, help="simulated runs for each case")
    trials = parser.parse_args().trials
    met = [errors(trials), decisions(5 * trials)]
    limits(5 * trials)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
