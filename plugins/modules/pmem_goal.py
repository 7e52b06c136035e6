from __future__ import annotations

DOCUMENTATION = """
module: pmem_goal
short_description: Lay out the Optane modules on the targets' sockets
description:
  - The host's side of the role C(ipmctl). It makes a goal only where the layout differs, and does not reboot.
  - The namespaces that a goal would destroy are first put to fsrig's safety rule.
author: The fsrig developers (!UNKNOWN)
extends_documentation_fragment:
  - fsrig.testbed.storage
  - fsrig.testbed.storage.targets
  - fsrig.testbed.storage.teardown
options:
  state:
    description: With V(absent), withdraw the goals that fsrig has made and that are still pending.
    type: str
    choices: [present, absent]
    default: present
  retry:
    description: Make a goal although the BIOS has ignored the same one before.
    type: bool
    default: false
  pause:
    description: If ipmctl warns of a goal, return that in RV(notes), and destroy and make nothing.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Ask for a quarter of socket 0 in Memory Mode
  fsrig.testbed.pmem_goal:
    state_dir: /var/lib/fsrig
    targets: [{name: socket0, kind: pmem, socket: 0, memory_mode: 25}]
"""

RETURN = """
changes:
  description: What was done, or in check mode what would be erased and done.
  returned: success
  type: list
  elements: str
notes:
  description: What the user should know, such as a module that is wearing out.
  returned: when O(state=present)
  type: list
  elements: str
needs_tool:
  description: Whether the host has Optane modules and no ipmctl, so that nothing was done.
  returned: when O(state=present)
  type: bool
paused:
  description: That O(pause) has held the goals back. Call again without it to make them.
  returned: when it has
  type: bool
pending:
  description: A sentence on the goals that wait for a reboot. Empty if none does.
  returned: when O(state=present)
  type: str
"""

from ..module_utils.entry import Arguments, serve
from ..module_utils.targets import inventory
from ..module_utils.targets.pmem import layouts
from ..module_utils.targets.pmem.specs import namespace_specs

ARGUMENTS = {
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "targets": {"type": "raw"},
    "retry": {"type": "bool", "default": False},
    "pause": {"type": "bool", "default": False},
    "erase": {"type": "raw"},
    "only": {"type": "raw"},
    "state_dir": {"type": "path", "required": True},
}


def work(params: Arguments, check_mode: bool) -> layouts.GoalResult:
    if params["state"] == "absent":
        return layouts.withdraw(inventory.for_teardown(params), check_mode)
    return layouts.provide(namespace_specs(inventory.parse(params["targets"])), params, check_mode)


if __name__ == "__main__":
    serve(ARGUMENTS, work)
