from __future__ import annotations

DOCUMENTATION = """
module: reboot_losses
short_description: List the mounts and logins that a reboot would end
description: Changes nothing. Fails if a target in memory holds the user's files and has no token.
author: The fsrig developers (!UNKNOWN)
extends_documentation_fragment: [fsrig.testbed.storage, fsrig.testbed.storage.targets]
options:
  mount_root: {description: The folder under which fsrig mounts its targets., type: path, required: true}
"""

EXAMPLES = """
- name: Look before a reboot
  fsrig.testbed.reboot_losses:
    mount_root: /mnt/fsrig
    state_dir: /var/lib/fsrig
"""

RETURN = """
notes: {description: What the user should know., type: list, elements: str, returned: success}
"""

from ..module_utils.boot import losses
from ..module_utils.entry import Arguments, Result, serve
from ..module_utils.errors import refuse
from ..module_utils.targets import provision

ARGUMENTS = {
    "targets": {"type": "raw"},
    "erase": {"type": "raw"},
    "mount_root": {"type": "path", "required": True},
    "state_dir": {"type": "path", "required": True},
}


def work(params: Arguments, check_mode: bool) -> Result:
    refuse(provision.reboot_problems(params))
    return {"changed": False, "notes": losses.notes([params["mount_root"], params["state_dir"]])}


if __name__ == "__main__":
    serve(ARGUMENTS, work)
