"""The commits between two ends, and which of them each commit contains. The user's tree is only read."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...module_utils.errors import FsrigError
from ..builds.sources import commit_of, git

Floats = NDArray[np.float64]


def ends(tree: Path, good: str, bad: str) -> tuple[str, str]:
    """The two commits, the earlier first. For an improvement that is the bad one."""
    one, other = commit_of(tree, good), commit_of(tree, bad)
    base = git(tree, "merge-base", one, other, ok=None)
    if one == other:
        raise FsrigError(f"{good} and {bad} are the same commit.")
    if base not in (one, other):
        advice = (
            f"Bisect from their merge base, {base[:12]}, to either." if base else "They share no history."
        )
        raise FsrigError(f"Neither of {good} and {bad} descends from the other. {advice}")
    return (one, other) if base == one else (other, one)


def short(commit: str) -> str:
    return commit[:12]


class History:
    """`commits` has parents first: the bases of older side branches, the old end, then the range."""

    def __init__(self, tree: Path, old: str, new: str) -> None:
        self.old, self.new, self._tree = old, new, tree
        listed = git(tree, "rev-list", "--topo-order", "--reverse", "--parents", new, "--not", old)
        self.parents = {commit: parents for commit, *parents in map(str.split, listed.splitlines())}
        bases = {it for parents in self.parents.values() for it in parents} - {old, *self.parents}
        self.commits = [*sorted(bases), old, *self.parents]
        self.index = {commit: number for number, commit in enumerate(self.commits)}
        self.first = len(bases) + 1  # the index of the range's first commit
        # In this order, a commit and its ancestors are a few spans of indexes.
        self._spans: dict[str, list[tuple[int, int]]] = {base: [(0, 0)] for base in bases}
        for commit in (old, *self.parents):
            inherited = [span for parent in self.parents.get(commit, ()) for span in self._spans[parent]]
            self._spans[commit] = _joined([*inherited, (self.index[commit], self.index[commit] + 1)])
        each = [self._spans[commit] for commit in self.commits]
        self._starts, self._stops = np.array([span for spans in each for span in spans]).T.copy()
        self._offsets = np.cumsum([0, *map(len, each[:-1])])

    def contained_in(self, commit: str) -> NDArray[np.bool_]:
        """By index, whether a commit is this one or one of its ancestors."""
        found = np.zeros(len(self.commits), bool)
        for start, stop in self._spans[commit]:
            found[start:stop] = True
        return found

    def summed(self, weights: Floats) -> Floats:
        """For each commit, the sum of its own weight and its ancestors' weights."""
        total = np.concatenate([[0.0], np.cumsum(weights)])
        return np.add.reduceat(total[self._stops] - total[self._starts], self._offsets)

    def title(self, commit: str) -> str:
        """As the kernel's mailing lists cite a commit."""
        return git(
            self._tree, "log", "-1", "--no-show-signature", "--abbrev=12", '--format=%h ("%s")', commit, "--"
        )


def _joined(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    found: list[tuple[int, int]] = []
    for start, stop in sorted(spans):
        if found and start <= found[-1][1]:
            found[-1] = found[-1][0], max(stop, found[-1][1])
        elif start < stop:
            found.append((start, stop))
    return found
