"""A shell on the host that rides out lost connections, hangs and reboots."""

import contextlib
import time
from collections.abc import Callable, Mapping

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ...module_utils.process import deadline
from ...module_utils.units import format_time

# Beyond a poll's own wait. A host that has crashed does not close its connections; it goes silent.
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
        patience: float,
    ) -> None:
        self._execute, self._reset, self._say = execute, reset, say
        self._limit, self._patience = interval + _SILENCE, patience

    def __call__(self, script: str) -> str:
        lost = None
        while True:
            try:
                with deadline(self._limit, _Silent()):
                    output = str(self._execute(f"{script}; echo; echo fsrig-end")["stdout"])
                # Output that a dying connection cut short is no answer.
                answer, complete, _ = output.replace("\r\n", "\n").rpartition("\nfsrig-end")
                if complete:
                    if lost:
                        self._say("is back")
                    return answer
                cause = output.strip()[-200:] or "no output"
            except (AnsibleError, _Silent) as error:
                cause = str(error).strip() or "no answer"
            if lost is None:
                lost = time.monotonic()
                self._say(f"is not answering; waiting up to {format_time(self._patience)} for it")
            if time.monotonic() - lost > self._patience:
                raise AnsibleConnectionFailure(
                    f"The host did not come back in {format_time(self._patience)}: {cause}"
                )
            with contextlib.suppress(AnsibleError, _Silent), deadline(_SILENCE, _Silent()):
                self._reset()
            time.sleep(_PAUSE)
