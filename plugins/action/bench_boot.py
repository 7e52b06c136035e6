"""Record that a block's kernel has come up, or give the kernel up."""

import json
import time
from pathlib import Path

from ..plugin_utils.actions.base import Action, Arguments, Result, Variables
from ..plugin_utils.records.model import Block
from ..plugin_utils.remote import crash_log
from ..plugin_utils.runs import host_plan, kernels


class ActionModule(Action):
    _requires_connection = True

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        run, facts = self.opened_run(), arguments["facts"]
        host, block = run.host(self.host_name), Block.load(json.loads(arguments["block"]))
        name = f'Kernel "{block.kernel_name}"'
        if facts["boot_id"] != block.boot_id:
            block.boot_seconds = time.time() - (block.started or 0)
        if kernels.has_fallen_back(run.study.kernels[block.kernel_name], facts):
            log = crash_log.find(self.shell, block, Path(arguments["console_log"]))
            said = f"Its crash log:\n{log}" if log else "It left no crash log: see the host's console."
            failure = f"{name} did not boot, and the host fell back to its default kernel.\n{said}"
        elif lacking := kernels.lacking_cpus(run, host, facts):
            failure = f"{name} lacks the CPUs {','.join(map(str, lacking))}, which the samples are pinned to."
        else:
            kernels.note_boot(run, host, block, facts)
            self.say(f"{host.name}: {name} is up: {facts['kernel']}")
            return host_plan.block_result(run, block)
        self.say(f"{host.name}: {failure}")
        kernels.give_up(host, block, failure)
        return {}
