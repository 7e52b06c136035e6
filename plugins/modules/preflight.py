from __future__ import annotations

DOCUMENTATION = """
module: preflight
short_description: List every problem before anything is changed
description: Checks the targets, their content, space, privileges and kernel support.
author: The fsrig developers (!UNKNOWN)
extends_documentation_fragment: [fsrig.testbed.storage, fsrig.testbed.storage.targets]
options:
  filesystems:
    description: The recipes that will be used, by name.
    type: dict
    default: {}
  packages:
    description: The packages that will be installed for each need of O(filesystems), such as xfs.
    type: dict
    default: {}
  keep:
    description: Whether fsrig's own filesystems stay, unless O(recipes) or O(fresh) replaces them.
    type: bool
    default: false
  recipes:
    description: The recipe that provisioning will give each target, by the target's name.
    type: dict
    default: {}
  fresh:
    description: Whether the targets in O(recipes) will be formatted even if they are as asked.
    type: bool
    default: false
  persistent:
    description: Whether the targets in O(recipes) are to be mounted at boot.
    type: bool
    default: false
  dax:
    description: Whether the study needs DAX.
    type: bool
    default: false
  space:
    description: The room that the study needs on each target.
    type: raw
    default: 0
  control_node:
    description: Whether the host is the control node, which is never rebooted.
    type: bool
    default: false
  mount_root:
    description: The folder under which each target is mounted.
    type: path
    default: /mnt/fsrig
  results:
    description: The control node's folder of runs, as a full path. It must not be on a target.
    type: path
    default: ''
  cache_dir:
    description: The control node's cache, as a full path. It must not be on a target.
    type: path
    default: ''
  prefix:
    description: Where the tools are put on the host. It must not be on a target.
    type: path
    default: ''
"""

EXAMPLES = """
- name: Check a target before it is made
  fsrig.testbed.preflight:
    targets: [{name: scratch, kind: loop, size: 2g}]
    filesystems: {plain: {type: xfs}}
    space: 1g
    state_dir: /var/lib/fsrig
"""

RETURN = """
notes: {description: What will be erased or skipped., type: list, elements: str, returned: success}
"""

from ..module_utils.entry import serve
from ..module_utils.targets import preflight

ARGUMENTS = {
    "targets": {"type": "raw"},
    "filesystems": {"type": "dict", "default": {}},
    "packages": {"type": "dict", "default": {}},
    "keep": {"type": "bool", "default": False},
    "recipes": {"type": "dict", "default": {}},
    "fresh": {"type": "bool", "default": False},
    "persistent": {"type": "bool", "default": False},
    "dax": {"type": "bool", "default": False},
    "space": {"type": "raw", "default": 0},
    "control_node": {"type": "bool", "default": False},
    "mount_root": {"type": "path", "default": "/mnt/fsrig"},
    "results": {"type": "path", "default": ""},
    "cache_dir": {"type": "path", "default": ""},
    "prefix": {"type": "path", "default": ""},
    "erase": {"type": "raw"},
    "state_dir": {"type": "path", "required": True},
}


work = preflight.check


if __name__ == "__main__":
    serve(ARGUMENTS, work)
