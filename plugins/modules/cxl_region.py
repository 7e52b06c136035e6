from __future__ import annotations

DOCUMENTATION = """
module: cxl_region
short_description: Give each cxl target one region of its cards
description:
  - The host's side of the role C(cxl). Making a region writes nothing to the cards.
author: The fsrig developers (!UNKNOWN)
extends_documentation_fragment:
  - fsrig.testbed.storage
  - fsrig.testbed.storage.targets
  - fsrig.testbed.storage.teardown
options:
  state:
    description: With V(absent), remove the regions that fsrig has made, and its namespaces in them.
    type: str
    choices: [present, absent]
    default: present
"""

EXAMPLES = """
- name: Interleave two cards
  fsrig.testbed.cxl_region:
    state_dir: /var/lib/fsrig
    targets: [{name: cards, kind: cxl, serials: [0x1, 0x2]}]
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
from ..module_utils.targets.cxl import regions
from ..module_utils.targets.pmem.specs import namespace_specs

ARGUMENTS = {
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "targets": {"type": "raw"},
    "erase": {"type": "raw"},
    "only": {"type": "raw"},
    "state_dir": {"type": "path", "required": True},
}


def work(params: Arguments, check_mode: bool) -> regions.RegionResult:
    if params["state"] == "absent":
        return regions.remove(inventory.for_teardown(params), check_mode)
    return regions.provide(namespace_specs(inventory.parse(params["targets"])), params, check_mode)


if __name__ == "__main__":
    serve(ARGUMENTS, work)
