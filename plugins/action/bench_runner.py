"""Record a block, start the runner on it, and fetch its samples."""

import json
import time
from pathlib import Path

from ..plugin_utils.actions.base import Arguments, Result, Variables
from ..plugin_utils.actions.fetching import FetchingAction
from ..plugin_utils.builds import programs
from ..plugin_utils.records.model import Block
from ..plugin_utils.remote import crash_log
from ..plugin_utils.remote.link import CutOff
from ..plugin_utils.runs import host_plan, progress


class ActionModule(FetchingAction):
    def act(self, arguments: Arguments, variables: Variables) -> Result:
        run = self.opened_run()
        host = run.host(self.host_name)
        block = Block.load(json.loads(arguments["block"]))
        block.mounted, block.boot_id = arguments["mounted"], arguments["boot_id"]
        if (reason := arguments["mounted"].get("unsupported")) is not None:
            self.say(f"{host.name}: {block.variant.name} on {block.target} is skipped: {reason}")
            host_plan.skip_block(host, block, reason)
            return {"rebooted": False}
        # An outage is a pause in the run. It must not count as the time that a block takes.
        block.started = (block.started or 0) + arguments["outage"]
        block.ready_seconds = time.time() - block.started
        block.console_offset = crash_log.console_size(Path(arguments["console_log"]))
        # First, so that a runner never measures without the control node knowing of it.
        host.save_block(block)
        self.say(shown := progress.describe(run, host))
        job = host_plan.job_for(run, host, block, arguments["max_failures"], arguments["cpuset"])
        # Device names and paths may have moved since the environment was recorded.
        recorded = job["environment"]["targets"]
        targets = {name: target | arguments["targets"][name] for name, target in recorded.items()}
        tools = programs.for_adapters(run.study, block.variant, arguments["tools"])
        job["environment"] = job["environment"] | {"targets": targets, "tools": tools}
        try:
            result = self.on_host("runner", state_dir=arguments["state_dir"], job=json.dumps(job))
        except CutOff:
            # The runner may well have started. Following the block finds out.
            result = {}
        result.pop("invocation", None)
        return result if result.get("failed") else self.fetch(run, host, arguments, shown)
