"""The stopping rule on noise recorded from a real machine: seeded, and through the real verdict code."""

import argparse
import statistics
import sys
from pathlib import Path

import numpy as np
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.stopping import CAP_SECONDS, MOST_ROUNDS
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run

from benchmarks.stopping import LATE, RULES
from tests.support import recordings
from tests.support.recordings import Recording
from tests.support.simulation import shares, watch, wrong

# What the README's study takes on the machine of the recordings.
RUN_SECONDS, ROUND_SECONDS = 6, 9.5


def describe(recording: Recording) -> None:
    ratios = np.diff(recording.logs).ravel()
    serial = np.corrcoef(ratios[1:], ratios[:-1])[0, 1]
    print(
        f"{recording.name}: {len(ratios)} rounds; sd of a sample {np.std(recording.logs):.1%}, "
        f"and of a round's ratio {ratios.std():.1%}; correlation of adjacent ratios {serial:.2f}"
    )


def errors(recorded: list[Recording], trials: int) -> bool:
    print(f"\nWrong verdicts for `better` on its edge, in {trials} runs of up to {MOST_ROUNDS} rounds a case")
    print(f"{'':26}" + "".join(f"{it.name:>11}" for it in recorded))
    is_met = True
    for title, rule in RULES.items():
        row = [wrong(shares(watch(rule, "better", 1.05, it, None, MOST_ROUNDS, trials))) for it in recorded]
        print(f"{title:26}" + "".join(f"{share:11.1%}" for share in row), flush=True)
        is_met &= max(row) <= 0.05
    return is_met


def readme(recording: Recording, trials: int) -> bool:
    most = int((CAP_SECONDS - RUN_SECONDS) / ROUND_SECONDS)
    runs = list(watch(LATE, "no-worse", 1, recording, None, most, trials))
    found, rounds = shares(runs), statistics.median_low(it for _, it in runs)
    minutes = (RUN_SECONDS + rounds * ROUND_SECONDS) / 60
    print(
        f"{recording.name}: {found['holds']:.1%} hold, {found['contradicted']:.1%} are contradicted; "
        f"the median is {rounds} rounds, {minutes:.1f} min",
        flush=True,
    )
    return found["inconclusive"] <= 0.01 and minutes <= 7


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000, help="replays for each case of the errors")
    parser.add_argument("--save", nargs=2, metavar=("NAME", "RUN"), help="store a run with bench_noise first")
    arguments = parser.parse_args()
    if arguments.save:
        name, run = arguments.save
        recordings.save(name, Run.open(Path(run)).measured().hosts[0].counted)
    recorded = [Recording.load(path.stem) for path in sorted(recordings.FOLDER.glob("*.csv"))]
    for recording in recorded:
        describe(recording)
    is_met = errors(recorded, arguments.trials)
    print(f"\nThe README's claim with a true ratio of 1, in {arguments.trials // 10} runs of up to 30 min")
    decides = {it.name: readme(it, arguments.trials // 10) for it in recorded}
    return 0 if is_met and decides["idle"] else 1


if __name__ == "__main__":
    sys.exit(main())
