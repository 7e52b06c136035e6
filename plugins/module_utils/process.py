"""Running the host's administration commands, and limiting how long anything may take."""

from __future__ import annotations

import contextlib
import os
import resource
import shlex
import signal
import subprocess
from typing import Collection, Iterator, Mapping, Sequence

from .errors import FsrigError

# The commands that changed the host, or would in check mode. Every module returns them as `commands`.
COMMANDS: list[str] = []
# systemd's defaults, since the hard limit would mean core dumps on the target, another layout of memory,
# or a billion descriptors for a program to close.
_SOFT_LIMITS = {resource.RLIMIT_CORE: 0, resource.RLIMIT_STACK: 8 << 20, resource.RLIMIT_NOFILE: 512 << 10}


def reset_limits() -> None:
    """Replace the soft limits that this process inherited. Most are raised to the hard limit."""
    for limit in (value for name, value in vars(resource).items() if name.startswith("RLIMIT_")):
        hard = resource.getrlimit(limit)[1]
        soft = _SOFT_LIMITS.get(limit, hard)
        resource.setrlimit(limit, (soft if hard == resource.RLIM_INFINITY else min(soft, hard), hard))


@contextlib.contextmanager
def standard_umask() -> Iterator[None]:
    """For files that other users must read: a database, for one, runs under its own account."""
    before = os.umask(0o022)
    try:
        yield
    finally:
        os.umask(before)


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """An environment with parseable output, and with the sbin folders that sudo may leave out."""
    path = os.environ.get("PATH", "/usr/bin:/bin") + ":/usr/local/sbin:/usr/sbin:/sbin"
    return {**os.environ, "PATH": path, "LC_ALL": "C", **(extra or {})}


def run(
    argv: Sequence[object],
    *,
    ok: Collection[int] | None = (0,),
    stdin: str = "",
    env: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[str]:
    """Run a command without a shell. An exit code outside `ok` is an error; None accepts any."""
    words = [str(word) for word in argv]
    try:
        done = subprocess.run(
            words, input=stdin, capture_output=True, text=True, errors="replace", env=environment(env)
        )
    except FileNotFoundError:
        raise FsrigError(f"{words[0]} is not installed.") from None
    if ok is not None and done.returncode not in ok:
        said = (done.stderr.strip() or done.stdout.strip())[-2000:]
        raise FsrigError(f"`{shlex.join(words)}` ended with exit code {done.returncode}: {said}")
    return done


def note(argv: Sequence[object]) -> None:
    COMMANDS.append(shlex.join(map(str, argv)))


def change(argv: Sequence[object], ok: Collection[int] | None = (0,)) -> subprocess.CompletedProcess[str]:
    """Run a command that changes the host. Its role's meta/commands.txt must list it."""
    note(argv)
    return run(argv, ok=ok)


@contextlib.contextmanager
def deadline(seconds: float, error: BaseException) -> Iterator[None]:
    """Raise the error inside the block once its time is up. The clock of an outer one stops meanwhile."""

    def expire(*_: object) -> None:
        raise error

    before = signal.signal(signal.SIGALRM, expire)
    left, _ = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
        signal.setitimer(signal.ITIMER_REAL, left)
