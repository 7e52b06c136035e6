"""Power-cycling a host that has stopped answering, with the user's own command."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ..terminal import user_commands


@dataclass(frozen=True)
class Power:
    command: str
    data: Mapping[str, str]
    most: int  # cycles in one playbook
    tally: Path  # has a byte for each cycle, as each task is a process of its own

    def cycle(self) -> str:
        """Returns a sentence if the host was not power-cycled."""
        with self.tally.open("ab") as stream:
            if stream.tell() >= self.most:
                return f"It is not power-cycled again, as fsrig_power_cycles is {self.most}."
            stream.write(b".")
        return user_commands.run(user_commands.POWER, self.command, self.data)
