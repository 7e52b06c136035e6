from __future__ import annotations

DOCUMENTATION = """
module: memmap
short_description: Reserve DRAM as persistent memory, through the boot loader
description: Never reboots. Where a reboot is needed, it returns the reason.
author: The fsrig developers (!UNKNOWN)
extends_documentation_fragment:
  - fsrig.testbed.storage
  - fsrig.testbed.storage.targets
  - fsrig.testbed.storage.teardown
options:
  state: {description: Absent gives it back., type: str, default: present, choices: [present, absent]}
  control_node: {description: Whether the host is the control node., type: bool, default: false}
  rebooted_for:
    description: The targets that were pending, if the host has just been rebooted for them.
    type: list
    elements: str
"""

EXAMPLES = """
- name: Reserve 16 GiB
  fsrig.testbed.memmap:
    targets: [{name: fake, kind: memmap, size: 16g}]
    state_dir: /var/lib/fsrig
"""

RETURN = """
pending: {description: The targets that wait for a reboot., type: list, returned: success}
reason: {description: What a reboot would bring about., type: str, returned: success}
ranges: {description: Each target's start and size., type: dict, returned: when state is present}
erasures: {description: What is lost with the ranges., type: list, returned: when ranges are given back}
"""

from ..module_utils.entry import Arguments, serve
from ..module_utils.targets import inventory
from ..module_utils.targets.memmap import reserve

ARGUMENTS = {
    "state": {"type": "str", "default": "present", "choices": ["present", "absent"]},
    "targets": {"type": "raw"},
    "state_dir": {"type": "path", "required": True},
    "erase": {"type": "raw"},
    "only": {"type": "raw"},
    "control_node": {"type": "bool", "default": False},
    "rebooted_for": {"type": "list", "elements": "str"},
}


def work(params: Arguments, check_mode: bool) -> reserve.MemmapResult:
    rebooted_for = params["rebooted_for"] or []
    if params["state"] == "absent":
        return reserve.release(inventory.for_teardown(params), check_mode, bool(rebooted_for))
    if not check_mode:
        reserve.adopt(rebooted_for, params)
    return reserve.reserve(inventory.parse(params["targets"]), params, check_mode)


if __name__ == "__main__":
    serve(ARGUMENTS, work)
