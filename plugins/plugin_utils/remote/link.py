"""Calls to a host: waiting through an outage, and stopping at the first refusal."""

import contextlib
import re
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ...module_utils.errors import FsrigError
from ...module_utils.process import deadline
from ...module_utils.units import format_time
from .power import Power

T = TypeVar("T")
# Added to a script's own wait. This also covers a connection that has no keepalives.
_SILENCE = 45
_PAUSE = 3
_LONGEST_LOGIN = 60
_NOT_AGAIN = "fsrig did not try again, as that could lock the account."
# What ssh, sudo and Ansible print when waiting would not help.
_REFUSALS = {
    r"Host key verification failed|Host Key checking is enabled": (
        "ssh refused the host's key, which is unknown or has changed. If the key is right, put it into "
        "known_hosts."
    ),
    r"Permission denied \([a-z,-]+\)|Too many authentication failures|Invalid/incorrect \S*password": (
        f"The host refused the SSH key or password. {_NOT_AGAIN} Check ansible_user and its key, or add -k."
    ),
    r"Incorrect \w+ password|Duplicate become password prompt": (
        f"sudo refused the password. {_NOT_AGAIN} Give the right one with -K."
    ),
    r"Missing \w+ password|sudo: a password is required": (
        "sudo wants a password. Add -K to the command, or connect as root."
    ),
    r"sudo: .*\b(tty|TTY)\b": (
        "sudo is set to requiretty, and Ansible's pipelining gives it no terminal. "
        "Add -e ansible_pipelining=false, or remove requiretty from the host's sudoers."
    ),
    r"is not in the sudoers file|is not allowed to execute": (
        "sudo does not let this user become root. Allow that in the host's sudoers, or connect as root."
    ),
    r"Failed to create temporary directory": (
        "Ansible cannot make its temporary folder on the host. Free some space, or set ansible_remote_tmp."
    ),
}
# pam_nologin turns users away during a boot or a shutdown, and that looks like a wrong password.
_NOT_YET = re.compile(r"System is (booting up|going down)")


class HostLost(FsrigError):
    """The host refused us or stayed away, so it must not be called again."""


class CutOff(FsrigError):
    """A call lost its connection, may have run in part, and cannot be sent again."""


class _Silent(BaseException):
    """Not an Exception, so that the connection plugin's retries do not swallow it."""


def refusal(said: str) -> str:
    """The cause and the next step, if a failed call's output shows a refusal. Otherwise empty."""
    found = (advice for pattern, advice in _REFUSALS.items() if re.search(pattern, said))
    return "" if _NOT_YET.search(said) else next(found, "")


class Link:
    """`connection` is Ansible's. `patience` is how many seconds an outage may last.

    After that, a host that has a `power` command is power-cycled, and waited for once more.
    """

    def __init__(
        self,
        connection: Any,
        say: Callable[[str], None],
        patience: float,
        power: Callable[[], Power | None] = lambda: None,
    ) -> None:
        self._connection, self._say, self._patience, self._power = connection, say, patience, power
        self.is_overdue = False  # whether another task has waited for the host in vain
        # How long the last call took once it got through, and how long until then.
        self.seconds = self.outage = 0.0

    def call(self, attempt: Callable[[bool], T]) -> T:
        """Call `attempt` until it gets through. Its argument says whether it has been tried before."""
        first, waited, may_cycle = time.monotonic(), 0.0, True
        limit, self.is_overdue = 0 if self.is_overdue else self._patience, False
        while True:
            began = time.monotonic()
            try:
                answer = attempt(bool(waited))
                break
            except AnsibleError as error:
                if advice := refusal(str(error)):
                    raise HostLost(advice) from None
                if not isinstance(error, AnsibleConnectionFailure) and "ControlPersist" not in str(error):
                    raise
                cause = str(error).strip().splitlines()[-1].rpartition("ssh:")[2].strip(" .:") or "no answer"
            is_new = not waited
            # Most of a long attempt was work on a live connection, which is no outage.
            waited += min(time.monotonic() - began, _LONGEST_LOGIN + _SILENCE)
            lost = f"The host did not answer for {format_time(round(waited))}: {cause}."
            if is_new:
                waiting = f"; waiting up to {format_time(limit)} for it" * bool(limit)
                self._say(f"is not answering ({cause}){waiting}")
            elif waited >= limit:
                if not may_cycle or not (power := self._power()):
                    raise HostLost(lost)
                may_cycle = False
                if not self._answers():
                    self._say("is being power-cycled with fsrig_power_command")
                    if problem := power.cycle():
                        raise HostLost(f"{lost} {problem}")
                    limit = waited + self._patience
            else:
                time.sleep(_PAUSE)
                waited += _PAUSE
            self._reconnect()
        self.seconds, self.outage = time.monotonic() - began, began - first if waited else 0.0
        if isinstance(answer, Mapping) and (advice := refusal(str(answer.get("module_stderr")))):
            raise HostLost(advice)
        if waited:
            self._say("is back")
        return answer

    def shell(self, execute: Callable[[str], Mapping[str, object]], script: str, wait: float = 0) -> str:
        """Run a script until it reaches its end, and return its output. It may sleep for `wait` seconds."""

        def attempt(_: bool) -> str:
            try:
                with deadline(wait + _SILENCE, _Silent()):
                    done = execute(f"export LC_ALL=C; echo fsrig-begin; {script}; echo; echo fsrig-end")
            except _Silent:
                raise AnsibleConnectionFailure("no answer") from None
            # Discard what the login printed, and output that a lost connection has truncated.
            output = str(done["stdout"]).replace("\r\n", "\n")
            answer, complete, _rest = output.partition("fsrig-begin\n")[2].rpartition("\nfsrig-end")
            if not complete:
                raise AnsibleConnectionFailure(f"{output[-200:]}\n{done['stderr']}".strip() or "no output")
            return answer

        return self.call(attempt)

    def _answers(self) -> bool:
        """Whether a bare login works. Calls also fail on a host that is only slow, or whose disk is full."""
        self._reconnect()
        try:
            with deadline(2 * _LONGEST_LOGIN, _Silent()):
                return b"fsrig-alive" in self._connection.exec_command("echo fsrig-alive", sudoable=False)[1]
        except (AnsibleError, _Silent) as error:
            return bool(refusal(str(error)))

    def _reconnect(self) -> None:
        """Drop the shared connection, and allow the next login more time."""
        with contextlib.suppress(AnsibleError, _Silent), deadline(_SILENCE, _Silent()):
            self._connection.reset()
        if self._connection.transport == "ssh":
            timeout = self._connection.get_option("timeout")
            self._connection.set_option("timeout", max(timeout, min(2 * timeout, _LONGEST_LOGIN)))
