"""Real noise: rounds of one filesystem against itself, kept in tests/data/noise."""

from __future__ import annotations

import csv
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).resolve().parents[1] / "data/noise"
SHARES = ("cpu", "steal", "device")
# A replay joins stretches of this many consecutive rounds, which keeps the skew and the dependence.
STRETCH = 25


@dataclass
class Recording:
    name: str
    logs: list = field(repr=False)  # by round and side; both sides have a mean of zero
    others: list = field(repr=False)  # by round and side, the shares that other processes took

    @classmethod
    def load(cls, name):
        with (FOLDER / f"{name}.csv").open(newline="") as stream:
            rows = list(csv.DictReader(stream))
        logs = np.log([float(row["bandwidth"]) for row in rows]).reshape(-1, 2)
        others = [{share: float(row[share]) for share in SHARES} for row in rows]
        # The replays draw from these rounds alone, so their true ratio is the one between these means.
        return cls(name, (logs - logs.mean(axis=0)).tolist(), list(zip(others[::2], others[1::2])))

    def resample(self, draw, rounds):
        """A circular block bootstrap, in which either side may be the first."""
        starts, step = (
            [draw.randrange(len(self.logs)) for _ in range(0, rounds, STRETCH)],
            draw.choice((1, -1)),
        )
        chosen = [(start + it) % len(self.logs) for start in starts for it in range(STRETCH)][:rounds]
        return [self.logs[it][::step] for it in chosen], [self.others[it][::step] for it in chosen]


def save(name, samples):
    """Store the counted samples of a run with `bench_noise`, leaving out any round that lacks a side."""
    rounds = {}
    for sample in sorted(samples, key=lambda it: (it.round, it.variant["filesystem"])):
        if sample.status == "ok":
            taken = sample.proof.get("others", {})
            row = [sample.round, round(sample.metrics["bandwidth"]), *(taken.get(it, 0) for it in SHARES)]
            rounds.setdefault(sample.round, []).append(row)
    FOLDER.mkdir(exist_ok=True)
    with (FOLDER / f"{name}.csv").open("w", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(["round", "bandwidth", *SHARES])
        writer.writerows(row for pair in rounds.values() if len(pair) == 2 for row in pair)
