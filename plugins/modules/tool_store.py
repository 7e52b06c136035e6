from __future__ import annotations

DOCUMENTATION = """
module: tool_store
short_description: Look for fsrig's tools on a host, or put them there
description:
  - The host's side of the roles C(fio) and C(tools). Use those roles, which also fetch and build.
author: The fsrig developers (!UNKNOWN)
options:
  prefix:
    description: The folder that holds a folder for each tool.
    type: path
    required: true
  tools:
    description: The tools. One that comes with an uploaded file is installed, and any other is looked for.
    type: list
    elements: dict
    required: true
  state_dir:
    description: fsrig's state folder, whose lock is kept alive during a build.
    type: path
"""

EXAMPLES = """
- name: Look for the distribution's fio
  fsrig.testbed.tool_store:
    prefix: /opt/fsrig
    tools: [{kind: system-fio}]
"""

RETURN = """
tools:
  description: For each tool, its C(record), which is null if the tool is missing or damaged.
  returned: always
  type: list
  elements: dict
"""

from ..module_utils import toolstore
from ..module_utils.entry import serve

ARGUMENTS = {
    "prefix": {"type": "path", "required": True},
    "tools": {"type": "list", "elements": "dict", "required": True},
    "state_dir": {"type": "path"},
}

work = toolstore.serve

if __name__ == "__main__":
    serve(ARGUMENTS, work)
