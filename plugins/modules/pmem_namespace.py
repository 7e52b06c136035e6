from __future__ import annotations

DOCUMENTATION = """
module: pmem_namespace
short_description: Give each pmem, cxl or memmap target one namespace
description:
  - The host's side of the role C(ndctl). Whatever a change would destroy is first put to fsrig's safety rule.
author: The fsrig developers (!UNKNOWN)
extends_documentation_fragment:
  - fsrig.testbed.storage
  - fsrig.testbed.storage.targets
  - fsrig.testbed.storage.teardown
options:
  state:
    description: With V(absent), remove the namespaces that fsrig has made.
    type: str
    choices: [present, absent]
    default: present
"""

EXAMPLES = """
- name: Make the namespace on socket 0
  fsrig.testbed.pmem_namespace:
    state_dir: /var/lib/fsrig
    targets: [{name: socket0, kind: pmem, socket: 0, map: dev}]
"""

RETURN = """
changes:
  description: What was done, or in check mode what would be erased and done.
  returned: success
  type: list
  elements: str
"""

from ..module_utils.entry import Arguments, serve
from ..module_utils.targets import inventory
from ..module_utils.targets.pmem import fsdax
from ..module_utils.targets.pmem.specs import namespace_specs

ARGUMENTS = {
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "targets": {"type": "raw"},
    "erase": {"type": "raw"},
    "only": {"type": "raw"},
    "state_dir": {"type": "path", "required": True},
}


def work(params: Arguments, check_mode: bool) -> fsdax.NamespaceResult:
    if params["state"] == "absent":
        return fsdax.remove(inventory.for_teardown(params), check_mode)
    return fsdax.provide(namespace_specs(inventory.parse(params["targets"])), params, check_mode)


if __name__ == "__main__":
    serve(ARGUMENTS, work)
