from __future__ import annotations

DOCUMENTATION = """
module: storage
short_description: Turn targets into block devices
description: Makes loop devices and md arrays, and describes every target, under the safety rule.
author: The fsrig developers (!UNKNOWN)
extends_documentation_fragment: [fsrig.testbed.storage, fsrig.testbed.storage.targets]
options:
  state:
    description: With absent, whatever the records list is removed, and the other options are not needed.
    type: str
    choices: [present, absent]
    default: present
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
actions:
  description: What was done, or in check mode what would be.
  type: list
  elements: str
  returned: success
"""

from ..module_utils.entry import Arguments, Result, serve
from ..module_utils.targets import provision

ARGUMENTS = {
    "targets": {"type": "raw"},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "erase": {"type": "raw"},
    "state_dir": {"type": "path", "required": True},
}


def work(params: Arguments, check_mode: bool) -> Result:
    step = provision.bring_up if params["state"] == "present" else provision.take_down
    return dict(step(params, check_mode))


if __name__ == "__main__":
    serve(ARGUMENTS, work)
