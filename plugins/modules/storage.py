from __future__ import annotations

DOCUMENTATION = """
module: storage
short_description: Turn targets into block devices
description: Makes loop devices and md arrays, and describes every target, under the safety rule.
author: The fsrig developers (!UNKNOWN)
extends_documentation_fragment:
  - fsrig.testbed.storage
  - fsrig.testbed.storage.targets
  - fsrig.testbed.storage.teardown
options:
  state:
    description: With absent, what fsrig has made is removed. That needs only O(state_dir).
    type: str
    choices: [present, absent]
    default: present
  keep:
    description: Whether fsrig's own filesystem is to stay, and so needs no token for the files on it.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Make a loop device
  fsrig.testbed.storage:
    targets: [{name: scratch, kind: loop, size: 2g}]
    state_dir: /var/lib/fsrig
"""

RETURN = """
devices:
  description: Each target's C(device), C(size), C(numa_node), C(dax) and more, by name.
  type: dict
  returned: when O(state=present)
notes: {description: The targets that were left., type: list, elements: str, returned: when O(state=absent)}
actions:
  description: What was done, or in check mode what would be.
  type: list
  elements: str
  returned: success
"""

from ..module_utils.entry import Arguments, Result, serve
from ..module_utils.targets import inventory, provision

ARGUMENTS = {
    "targets": {"type": "raw"},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "keep": {"type": "bool", "default": False},
    "erase": {"type": "raw"},
    "only": {"type": "raw"},
    "state_dir": {"type": "path", "required": True},
}


def work(params: Arguments, check_mode: bool) -> Result:
    if params["state"] == "absent":
        return dict(provision.take_down(inventory.for_teardown(params), check_mode))
    return dict(provision.bring_up(params, check_mode))


if __name__ == "__main__":
    serve(ARGUMENTS, work)
