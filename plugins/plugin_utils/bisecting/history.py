"""git's bisection, in a clone that has no files and leaves the user's tree alone."""

import shutil
from pathlib import Path

from ...module_utils.errors import FsrigError
from ..builds.kernel.sources import commit_of, git, share

OLD, NEW, SKIP = "old", "new", "skip"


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


class History:
    """Always starts from the two ends. The same answers lead git to the same commits again."""

    def __init__(self, tree: Path, clone: Path, old: str, new: str) -> None:
        self.old, self.new, self._clone = old, new, clone
        shutil.rmtree(clone, ignore_errors=True)
        share(tree, clone)
        self._olds, self._skipped = [old], set[str]()
        self.latest_new = new
        self._bisect("start", "--no-checkout", "--term-old", OLD, "--term-new", NEW, new, old)

    def suspects(self) -> list[str]:
        """The commits that may still be the first new one, the latest first."""
        return git(self._clone, "rev-list", "--topo-order", self.latest_new, "--not", *self._olds).split()

    def next(self) -> str | None:
        if set(self.suspects()) <= {self.latest_new, *self._skipped}:
            return None
        return git(self._clone, "rev-parse", "BISECT_HEAD")

    def mark(self, commit: str, side: str) -> None:
        if side == NEW:
            self.latest_new = commit
        elif side == OLD:
            self._olds.append(commit)
        else:
            self._skipped.add(commit)
        self._bisect(side, commit)

    def before(self, suspects: list[str]) -> str:
        """The nearest ancestor of the first suspect that is not itself a suspect."""
        commit = suspects[0]
        while commit in suspects:
            commit = git(self._clone, "rev-parse", f"{commit}^")
        return commit

    def title(self, commit: str) -> str:
        """As the kernel's mailing lists cite a commit."""
        return git(
            self._clone, "log", "-1", "--no-show-signature", "--abbrev=12", '--format=%h ("%s")', commit
        )

    def _bisect(self, *words: str) -> None:
        # git ends with 2 once only skipped commits are left.
        git(self._clone, "bisect", *words, ok=(0, 2))
