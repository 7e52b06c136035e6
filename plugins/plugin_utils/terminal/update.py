"""What an action prints while it runs, and the pipe that carries it to fsrig's callback.

Ansible gives a callback no event while a task runs. Actions run in forks of the playbook's process, so they
inherit a pipe that the callback has opened.
"""

import multiprocessing
from typing import ClassVar

from ansible.utils.display import Display

from ..redaction import for_terminal


class Update(str):
    """A host's progress: one line of text, with its parts for the progress bar."""

    host = ""
    done = total = 0
    left = ""  # about 3 min left
    latest = ""  # bandwidth 12.3 MiB/s (xfs)
    now = ""  # round 2, ext4 on nvme: writes bs=4k


class Pipe:
    current: ClassVar["Pipe | None"] = None

    def __init__(self) -> None:
        self.reader, self.writer = multiprocessing.Pipe(duplex=False)
        self.write_lock = multiprocessing.Lock()


def say(text: str) -> None:
    """Print through fsrig's callback if it is in use, and otherwise through Ansible."""
    if pipe := Pipe.current:
        with pipe.write_lock:
            pipe.writer.send(text)
    else:
        Display().display(for_terminal(text))
