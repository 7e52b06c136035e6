"""What the actions that follow a running block share."""

from functools import partial
from pathlib import Path

from ...module_utils.errors import FsrigError
from ...module_utils.units import parse_time
from ..remote.following import Follower
from ..runs import progress
from ..runs.run import HostRun, Run
from .base import Action, Arguments, Result


class FetchingAction(Action):
    _requires_connection = True

    def fetch(self, run: Run, host: HostRun, arguments: Arguments, shown: str) -> Result:
        """Until the host's open block ends. `shown` is the line of progress that was printed last."""
        block, resuming = host.open_block, arguments.get("resuming")
        assert block
        interval = max(parse_time(arguments["interval"]), 0.1)
        shell = partial(self.shell, wait=interval)

        seen = len(host.samples), block.outcome

        def show() -> None:
            nonlocal shown, seen
            # The line takes CPU time to work out, and this machine may be the one that is measured.
            before, seen = seen, (len(host.samples), block.outcome)
            if seen != before and (line := progress.describe(run, host)) != shown:
                self.say(shown := line)

        follower = Follower(host, block, run.request.id, Path(arguments["state_dir"]), shell)
        boot_id = follower.follow(interval, show, Path(arguments["console_log"]))
        show()
        rebooted = boot_id != arguments["boot_id"]
        if block.outcome != "done":
            cut_short = f"{block.variant.name} on {block.target} was interrupted in round {block.round}."
            if not rebooted and not resuming:
                # A runner that was killed has put nothing back.
                self.on_host("cpu_tuning", state_dir=arguments["state_dir"])
                raise FsrigError(f"{cut_short} {block.reason}")
            self.say(f"{host.name}: {cut_short} {block.reason} The block will be repeated.")
        return {"changed": True, "rebooted": rebooted}
