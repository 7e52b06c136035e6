"""Calls the chart library in a process of its own.

Its JavaScript engine aborts the whole process when it cannot reserve memory, as under `ulimit -v`.
"""

import atexit
import contextlib
import functools
import os
import pickle
import resource
import subprocess
import sys
from typing import Any

from ...module_utils.errors import FsrigError

_SERVER = """
import pickle, sys, vl_convert
while sys.stdin.buffer.peek():
    name, argument, options = pickle.load(sys.stdin.buffer)
    try:
        answer = getattr(vl_convert, name)(argument, **options)
    except Exception as error:
        answer = error
    pickle.dump(answer, sys.stdout.buffer)
    sys.stdout.buffer.flush()
"""


class LibraryCrashed(FsrigError):
    """No further chart can be drawn."""


@functools.cache
def _server(_parent: int) -> subprocess.Popen[bytes]:
    """One for each process, since a fork must not share its parent's pipes."""
    pipe, argv = subprocess.PIPE, [sys.executable, "-P", "-c", _SERVER]
    server = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
    atexit.register(_stop, server)
    return server


def _stop(server: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(BrokenPipeError), server:
        server.kill()


def call(function: str, argument: object, **options: object) -> Any:
    """What that function of vl_convert returns or raises."""
    server = _server(os.getpid())
    assert server.stdin
    assert server.stdout
    try:
        server.stdin.write(pickle.dumps((function, argument, options)))
        server.stdin.flush()
        answer = pickle.load(server.stdout)
    except (BrokenPipeError, EOFError, pickle.UnpicklingError):
        limits = (resource.getrlimit(it)[0] for it in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
        advice = "Check that vl-convert-python is installed and that memory is free"
        if any(limit != resource.RLIM_INFINITY for limit in limits):
            advice = "It reserves more memory than `ulimit -v` or `ulimit -d` allows here. Lift that limit"
        raise LibraryCrashed(
            f"The charts could not be drawn: vl_convert crashed. {advice}, then run `fsrig report`."
        ) from None
    if isinstance(answer, Exception):
        raise answer
    return answer
