"""A shell on the host that survives lost connections, hangs and reboots."""

import contextlib
import time
from collections.abc import Callable, Mapping

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ...module_utils.process import deadline
from ...module_utils.units import format_time

# Added to a poll's own wait. A crashed host does not close its connections, so polls need a timeout.
_SILENCE = 45
_PAUSE = 3


class _Silent(BaseException):
    """Not an Exception, so that the connection plugin's retries do not swallow it."""


class Link:
    def __init__(
        self,
        execute: Callable[[str], Mapping[str, object]],
        reset: Callable[[], None],
        say: Callable[[str], None],
        interval: float,
        reconnect_timeout: float,
    ) -> None:
        self._execute, self._reset, self._say = execute, reset, say
        self._limit, self._reconnect_timeout = interval + _SILENCE, reconnect_timeout

    def __call__(self, script: str) -> str:
        lost = None
        while True:
            try:
                with deadline(self._limit, _Silent()):
                    done = self._execute(f"export LC_ALL=C; echo fsrig-begin; {script}; echo; echo fsrig-end")
                # Discard what the login printed, and output that a lost connection has truncated.
                output = str(done["stdout"]).replace("\r\n", "\n").partition("fsrig-begin\n")[2]
                answer, complete, _ = output.rpartition("\nfsrig-end")
                if complete:
                    if lost:
                        self._say("is back")
                    return answer
                cause = (str(done["stderr"]).strip() or output.strip())[-200:] or "no output"
            except (AnsibleError, _Silent) as error:
                cause = str(error).strip() or "no answer"
            if lost is None:
                lost = time.monotonic()
                self._say(f"is not answering; waiting up to {format_time(self._reconnect_timeout)} for it")
            if time.monotonic() - lost > self._reconnect_timeout:
                raise AnsibleConnectionFailure(
                    f"The host did not come back in {format_time(self._reconnect_timeout)}: {cause}"
                )
            with contextlib.suppress(AnsibleError, _Silent), deadline(_SILENCE, _Silent()):
                self._reset()
            time.sleep(_PAUSE)
