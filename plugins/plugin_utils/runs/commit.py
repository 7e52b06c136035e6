"""The commit that this copy of fsrig was made from. The build runs this file too, so it imports no other."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
# The file that records the commit in the wheel, the source package and the collection's tarball.
STAMP = "COMMIT"


def commit(root: Path = ROOT) -> str:
    """The commit, with -dirty if tracked files have changed. Empty if it is unknown."""
    if not (root / ".git").exists():
        # git would look further up, and find the repository of whoever installed fsrig there.
        return (root / STAMP).read_text().strip() if (root / STAMP).is_file() else ""
    # In a hook or under `git bisect run`, these point at another repository.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    git = ["git", "--no-optional-locks", "--git-dir=.git", "--work-tree=."]

    def ask(*words: str) -> str:
        return subprocess.check_output([*git, *words], cwd=root, env=env, stderr=subprocess.DEVNULL).decode()

    try:
        return ask("rev-parse", "HEAD").strip() + "-dirty" * bool(ask("status", "--porcelain", "-uno"))
    except (OSError, subprocess.CalledProcessError):
        return ""


if __name__ == "__main__":
    print(commit())
