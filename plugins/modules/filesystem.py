from __future__ import annotations

DOCUMENTATION = """
module: filesystem
short_description: Build a stack of storage on each target, such as a mounted filesystem
description: Wipes under the safety rule, builds each layer, and proves DAX on a file.
author: The fsrig developers (!UNKNOWN)
extends_documentation_fragment:
  - fsrig.testbed.storage
  - fsrig.testbed.storage.teardown
options:
  devices:
    description: The fact storage_devices.
    type: dict
    default: {}
  target:
    description: The name of one target. Empty means all.
    type: str
    default: ''
  recipe:
    description: A type of filesystem, or a mapping with type, mkfs, mount, extsize, align, under and over.
    type: raw
  recipes:
    description: Recipes by the target's name. They take precedence over O(recipe).
    type: dict
    default: {}
  persistent:
    description: Whether each filesystem gets a line in /etc/fstab. With false, fsrig's line is removed.
    type: bool
    default: false
  keep:
    description: With O(state=absent), that the storage is to stay, so that unmounting needs no token.
    type: bool
    default: false
  fresh:
    description: Whether to format again what is already as asked.
    type: bool
    default: false
  skip_unsupported:
    description: Whether a recipe that the kernel or device cannot do is reported, and not an error.
    type: bool
    default: false
  claim_others:
    description: Whether the other targets get a filesystem too, if fsrig has only just created them.
    type: bool
    default: false
  provided:
    description: A study's own programs and data, for the commands that build the stack.
    type: dict
    default: {}
  mount_root:
    description: The folder under which each target is mounted.
    type: path
    default: /mnt/fsrig
  state:
    description:
      - With absent, what fsrig has made is removed. That needs only O(state_dir).
      - With labelled, each of fsrig's filesystems that has no other files gives way to a label.
      - With ended, each stack that must not outlast its block is taken down.
      - With persistent, each that is mounted gets its line in /etc/fstab, if it can have one.
    type: str
    choices: [present, absent, labelled, ended, persistent]
    default: present
"""

EXAMPLES = """
- name: Put ext4 on each target
  fsrig.testbed.filesystem:
    devices: "{{ storage_devices }}"
    recipe: {type: ext4, mount: noatime}
    state_dir: /var/lib/fsrig
"""

RETURN = """
mounted:
  description: Each target's C(path), C(scratch), C(type), C(options) and more, or C(unsupported), by name.
  type: dict
  returned: when O(state=present)
actions:
  description: What was done, or in check mode what would be.
  type: list
  elements: str
  returned: success
commands: {description: What was run or would be., type: list, elements: str, returned: success}
notes: {description: What the user should know., type: list, elements: str, returned: success}
"""

from ..module_utils.entry import Arguments, Result, serve
from ..module_utils.targets import inventory, stacks

ARGUMENTS = {
    "devices": {"type": "dict", "default": {}},
    "target": {"type": "str", "default": ""},
    "recipe": {"type": "raw"},
    "recipes": {"type": "dict", "default": {}},
    "persistent": {"type": "bool", "default": False},
    "keep": {"type": "bool", "default": False},
    "fresh": {"type": "bool", "default": False},
    "skip_unsupported": {"type": "bool", "default": False},
    "claim_others": {"type": "bool", "default": False},
    "provided": {"type": "dict", "default": {}},
    "mount_root": {"type": "path", "default": "/mnt/fsrig"},
    "state": {
        "type": "str",
        "choices": ["present", "absent", "labelled", "ended", "persistent"],
        "default": "present",
    },
    "erase": {"type": "raw"},
    "only": {"type": "raw"},
    "state_dir": {"type": "path", "required": True},
}


def work(params: Arguments, check_mode: bool) -> Result:
    if params["state"] == "absent":
        return stacks.take_down(inventory.for_teardown(params), check_mode)
    if params["state"] == "labelled":
        return stacks.leave_labels(params, check_mode)
    if params["state"] == "ended":
        return stacks.end_blocks(params, check_mode)
    if params["state"] == "persistent":
        return stacks.mount_at_boot(params, check_mode)
    return stacks.bring_up(params, check_mode)


if __name__ == "__main__":
    serve(ARGUMENTS, work)
