"""Weighing all boots so far: how many steps the history has, how large they are, and where each may be.

The mean of each boot is a sum of effects, plus noise. An effect is a step at a commit, which all the commit's
descendants have; a single boot that is an outlier; or a lasting shift of the host. The fit takes the most
probable set of effects, averaged over several amounts of noise and drift. All values are logarithms.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .boots import Boot
from .history import Floats, History

# Prior probabilities: of a further step anywhere in the range, and of an outlier or a shift at each boot.
STEP, OUTLIER, SHIFT = 0.2, 0.01, 0.003
# A side branch that began before the old end may lack a step that both ends have.
BEFORE_OLD_END = 0.1
# As shares of the change between the ends: the standard deviations between boots that are tried, and the
# drifts, each as a random walk's standard deviation, a steady slope's, and a prior probability.
NOISES = (0.01, 0.03, 0.07, 0.12, 0.2, 0.33, 0.55)
DRIFTS = ((0.0, 0.0, 0.6), (0.03, 0.03, 0.3), (0.08, 0.05, 0.1))
# A fit with more noise than this may have missed some steps.
USUAL_NOISE = 0.22

Effects = tuple[int, ...]  # columns of the design matrix
Indexes = NDArray[np.intp]


@dataclass(frozen=True)
class Step:
    size: float
    chances: Floats  # by index, the probability that the step is at that commit
    suspects: list[str]  # the likeliest commits, which no boot tells apart, the oldest first
    column: int


class _Solution(NamedTuple):
    """The least-squares fit of some effects. Arrays have a row for each amount of noise and drift."""

    score: float  # the logarithm of its posterior probability, up to a constant
    weights: Floats  # of the rows
    sizes: Floats
    # For each further effect: its fitted size times its precision, that precision, and the score with it.
    pulls: Floats
    precisions: Floats
    scores: Floats
    absorbed: Floats  # how much each fitted effect would shrink for each unit of a further effect


def sample_sd(boots: Sequence[Boot], point: Hashable) -> float:
    """The standard deviation within a boot, pooled over all boots."""
    squares = df = 0.0
    for boot in boots:
        mean = boot.mean(point)
        squares += sum((value - mean) ** 2 for value in boot.logs[point])
        df += len(boot.logs[point]) - 1
    return math.sqrt(squares / df) if df else 0.0


class Evidence:
    """`boots` are in the order of time, and all have values. `change` is that between the ends."""

    def __init__(self, history: History, boots: Sequence[Boot], point: Hashable, change: float) -> None:
        self._history, self._boots, self._scale, count = history, boots, abs(change), len(boots)
        contains = {commit: history.contained_in(commit) for commit in dict.fromkeys(b.commit for b in boots)}
        # Commits that the same boots contain form a group, which is one column.
        self.groups, self._members = _groups(history, list(contains.values()))
        self._counts = np.bincount(self.groups[history.first :], minlength=len(self._members))
        self._steps = len(self._members)
        steps = np.array([contains[boot.commit][self._members] for boot in boots], float)
        self._design = np.hstack([steps, np.eye(count), np.tri(count)])
        priors = STEP * self._counts / self._counts.sum()
        priors[self.groups[history.first - 1]] += BEFORE_OLD_END
        self._priors = np.log(np.concatenate([priors + 1e-300, [OUTLIER] * count, [SHIFT] * count]))
        # The first shift begins at the first boot, and so is the host's level. Every fit has it.
        self._level = self._steps + count

        samples = np.array([len(boot.logs[point]) for boot in boots])
        covariances, priors = self._noise(sample_sd(boots, point) ** 2 / samples)
        means = np.array([boot.mean(point) for boot in boots])
        means -= means[0]
        inverses = np.linalg.inv(covariances)
        self._weighted = inverses @ self._design
        self._pulls, self._precisions = means @ self._weighted, (self._weighted * self._design).sum(1)
        self._base = priors - (np.linalg.slogdet(covariances)[1] + inverses @ means @ means) / 2
        self._solutions: dict[Effects, _Solution] = {}
        self._effects = self._most_probable()
        found = (self._step(it) for it in self._effects if it < self._steps and self._counts[it])
        self.steps = sorted(found, key=lambda step: -abs(step.size))

    def references(self) -> Iterator[str]:
        """The commits to boot so that the effects which are no steps can be told from steps."""
        boots, history = self._boots, self._history
        for column in self._effects:
            if column >= self._level:
                if all(it.commit != history.old for it in boots[column - self._level :]):
                    yield history.old
            elif column >= self._steps:
                # A disturbed boot, or a commit that has a level of its own.
                if sum(it.commit == boots[column - self._steps].commit for it in boots) == 1:
                    yield boots[column - self._steps].commit
            elif not self._counts[column]:
                # A side branch lacks a step that the ends have. Its base shows the level without that step.
                commit = boots[np.flatnonzero(self._design[:, column] == 0)[-1]].commit
                while commit in history.parents:
                    commit = history.parents[commit][0]
                if all(it.commit != commit for it in boots):
                    yield commit

    def odds_of_more(self, step: Step, size: float) -> Floats:
        """By index, the odds of a further step there, which leaves this much more to the steps but `step`."""
        fit, columns = self._solve(self._effects), slice(self._steps)
        others = [self._effects.index(it.column) for it in self.steps if it is not step]
        sizes = size / np.maximum(1 - fit.absorbed[:, others, columns].sum(1), 0.01)
        ratios = sizes * fit.pulls[:, columns] - sizes**2 * fit.precisions[:, columns] / 2
        odds = fit.weights @ np.exp(np.minimum(ratios, 100)) / self._counts.sum()
        odds[[it for it in self._effects if it < self._steps]] = 0
        return self._by_commit(odds)

    def _noise(self, variances: Floats) -> tuple[Floats, Floats]:
        """The covariance matrices of the boots, and the logarithm of each one's prior probability."""
        time = np.arange(len(variances))
        walk, slope = np.minimum.outer(time, time), np.outer(time, time)
        drifts = np.array([wander**2 * walk + steady**2 * slope for wander, steady, _ in DRIFTS])
        noises = np.multiply.outer(np.square(NOISES), np.eye(len(time)))
        matrices = self._scale**2 * (drifts[:, None] + noises) + np.diag(variances)
        return matrices.reshape(-1, *walk.shape), np.log([it[2] for it in DRIFTS]).repeat(len(NOISES))

    def _size_prior(self, sizes: Floats, variances: Floats) -> Floats:
        """A Cauchy prior, as a step may be many times the ends' change. Laplace's approximation."""
        squared = self._scale**2 + variances
        return np.asarray(np.log(np.sqrt(2 / np.pi * squared) / (squared + sizes**2)))

    def _solve(self, effects: Effects) -> _Solution:
        if effects in self._solutions:
            return self._solutions[effects]
        columns = [self._level, *effects]
        rows = self._design[:, columns].T @ self._weighted
        covariance = np.linalg.inv(rows[:, :, columns])
        sizes = (covariance @ self._pulls[:, columns, None])[:, :, 0]
        fitted = (sizes * self._pulls[:, columns]).sum(1) + np.linalg.slogdet(covariance)[1]
        priors = self._size_prior(sizes, covariance.diagonal(0, 1, 2))[:, 1:] + self._priors[columns[1:]]
        base = self._base + fitted / 2 + priors.sum(1)
        weights = np.exp(base - base.max())
        score = float(base.max() + math.log(weights.sum()))

        pulls = self._pulls - (sizes[:, None] @ rows)[:, 0]
        absorbed = covariance @ rows
        precisions = self._precisions - (rows * absorbed).sum(1)
        # An effect that the others add up to cannot be estimated.
        is_new = (precisions > 1e-7 * self._precisions).all(0)
        variances = 1 / np.where(is_new, precisions, 1)
        gains = (pulls**2 * variances + np.log(variances)) / 2 + self._size_prior(
            pulls * variances, variances
        )
        scores = np.where(is_new, _log_sum(base[:, None] + gains) + self._priors, -np.inf)
        found = _Solution(
            score, weights / weights.sum(), sizes[:, 1:], pulls, precisions, scores, absorbed[:, 1:]
        )
        return self._solutions.setdefault(effects, found)

    def _has_step(self, effects: Effects) -> bool:
        """The ends differ, so every fit needs one."""
        return any(it < self._steps and self._counts[it] for it in effects)

    def _plus_best(self, effects: Effects, of_any_kind: bool = False) -> Effects:
        scores = self._solve(effects).scores[: None if of_any_kind else self._steps]
        if not self._has_step(effects):
            scores = np.where(self._counts > 0, scores, -np.inf)
        return tuple(sorted({*effects, int(scores.argmax())})) if scores.max() > -np.inf else effects

    def _climb(self, effects: Effects) -> Effects:
        """Add, remove or replace one effect at a time, while that makes the fit more probable."""
        while True:
            fit = self._solve(effects)
            fewer = [_without(effects, it) for it in effects]
            grown = [*fewer, effects] if fit.scores.max() > fit.score else fewer
            options = [effects, *fewer, *(self._plus_best(it, self._has_step(it)) for it in grown)]
            best = max(filter(self._has_step, options), key=lambda it: self._solve(it).score)
            if best == effects:
                return effects
            effects = best

    def _most_probable(self) -> Effects:
        effects = self._climb(self._plus_best(()))
        # Neither a bug nor its fix explains much alone. Try two steps in place of outliers, shifts or noise.
        while True:
            steps = tuple(it for it in effects if it < self._steps)
            noise = self._solve(effects).weights @ np.tile(NOISES, len(DRIFTS))
            if steps == effects and noise < USUAL_NOISE:
                return effects
            other = self._climb(self._plus_best(self._plus_best(steps)))
            if self._solve(other).score <= self._solve(effects).score:
                return effects
            effects = other

    def _step(self, column: int) -> Step:
        """Where the step may be, given the other effects."""
        fit = self._solve(self._effects)
        scores = self._solve(_without(self._effects, column)).scores[: self._steps]
        scores = np.where(self._counts > 0, scores, -np.inf)
        chances = np.exp(scores - _log_sum(scores)) / np.maximum(self._counts, 1)
        suspects = [self._history.commits[it] for it in np.flatnonzero(self.groups == column)]
        size = float(fit.weights @ fit.sizes[:, self._effects.index(column)])
        return Step(size, self._by_commit(chances), suspects, column)

    def _by_commit(self, by_group: Floats) -> Floats:
        found: Floats = by_group[self.groups]
        found[: self._history.first] = 0
        return found


def _groups(history: History, masks: list[NDArray[np.bool_]]) -> tuple[Indexes, Indexes]:
    """The group of each commit, and one commit of each group."""
    # Commits of a group mostly lie side by side, so only the first of each such span is compared.
    table = np.array([*masks, np.arange(len(history.commits)) >= history.first])
    starts = np.flatnonzero(np.concatenate([[True], (table[:, 1:] != table[:, :-1]).any(0)]))
    numbers: dict[bytes, int] = {}
    groups = [numbers.setdefault(column.tobytes(), len(numbers)) for column in table[:, starts].T]
    members = starts[np.unique(groups, return_index=True)[1]]
    return np.repeat(groups, np.diff(starts, append=table.shape[1])), members


def _without(effects: Effects, column: int) -> Effects:
    return tuple(it for it in effects if it != column)


def _log_sum(logs: Floats) -> Floats:
    """scipy's logsumexp takes ten times as long on arrays this small."""
    top = logs.max(0)
    return np.asarray(top + np.log(np.exp(logs - top).sum(0)))
