"""The level of a budget's looks: the one at which they err, on a given side, in 4% of runs. Seeded."""

import numpy as np
from ansible_collections.fsrig.testbed.plugins.plugin_utils.stats.looks import CHECKPOINTS, CONFIDENCE
from scipy.special import stdtr

SPENT = 0.04


def level(runs: int = 1_000_000) -> float:
    draw, least = np.random.default_rng(0), np.ones(runs)
    total, squares = np.zeros(runs), np.zeros(runs)
    for rounds in range(1, CHECKPOINTS[-1] + 1):
        value = draw.standard_normal(runs)
        total, squares = total + value, squares + value**2
        if rounds in CHECKPOINTS:
            error = np.sqrt((squares - total**2 / rounds) / (rounds - 1) / rounds)
            least = np.minimum(least, stdtr(rounds - 1, total / rounds / error))
    return 1 - 2 * float(np.quantile(least, SPENT))


if __name__ == "__main__":
    print(f"derived: {level():.4f}, in use: {CONFIDENCE}")
