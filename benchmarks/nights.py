"""False alarms and found steps of `fsrig history` and `fsrig compare`: seeded, and through the real code.

Each result varies by 3% between nights, and by 1% between its six rounds. A step is in one result.
"""

import random
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support.nights import alarms, compared

NIGHTS, BASELINE = 60, 10
# Each result's spread between nights, and the number of histories. The gate assumes 3% at first.
WORLDS = {
    "20 results": ([0.03] * 20, 1000),
    "1 result": ([0.03], 1000),
    "4 results": ([0.03] * 4, 500),
    "100 results": ([0.03] * 100, 100),
    "20, from 1 to 6%": ([0.03, *(0.01 + 0.05 * n / 18 for n in range(19))], 200),
    "20, all at 6%": ([0.06] * 20, 200),
}


def gate(name: str, skewed: bool) -> list[float]:
    (spreads, trials), draw = WORLDS[name], random.Random(f"{name} {skewed}")
    false = sum(any(alarms(draw, [1] * NIGHTS, spreads, skewed)) for _ in range(trials))
    # A step counts as found only if it also fails the gate on each of the next five nights.
    found = [
        sum(
            all(list(alarms(draw, [1] * BASELINE + [step] * (within + 5), spreads, skewed))[-6:])
            for _ in range(trials)
        )
        for step, within in ((0.85, 3), (0.8, 2))
    ]
    return [it / trials for it in (false, *found)]


if __name__ == "__main__":
    print(f"{'fsrig history':26}  false alarms  15% in three  20% in two")
    for name in WORLDS:
        for skewed in (False, True):
            shares = (f"{it:13.1%}" for it in gate(name, skewed))
            print(f"{name:18} {'skewed' if skewed else 'normal':7}", *shares, flush=True)
    print(f"{'fsrig compare':26}  false alarms        exit 0   25% found")
    for nights, points, trials in ((1, 20, 500), (1, 4, 500), (7, 20, 100)):
        for skewed in (False, True):
            same, slower = (compared(nights, step, points, trials, skewed) for step in (1, 0.75))
            name = f"A of {nights}, {points} results {'skewed' if skewed else 'normal'}"
            print(f"{name:26}", *(f"{it:13.1%}" for it in (same[1], same[0], slower[1])), flush=True)
