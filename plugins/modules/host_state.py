from __future__ import annotations

DOCUMENTATION = """
module: host_state
short_description: The host's side of the action host
description:
  - Use M(fsrig.testbed.host), which fills in who is asking.
author: The fsrig developers (!UNKNOWN)
options:
  control_boot_id: {description: "The control node's boot id, to know it by.", type: str, required: true}
  hold: {description: What to do with the lock., type: str, choices: [taken, released]}
  folder: {description: Where fsrig keeps its records on the host. A lock needs it., type: path}
  owner: {description: "The holder's C(run), C(purpose), C(playbook), C(who) and C(host).", type: dict}
  timeout: {description: Seconds for which a silent run keeps its lock., type: float}
  dead: {description: "A playbook that has died, whose lock may be taken over.", type: str, default: ''}
  fetched:
    description: Whether releasing also deletes the run's blocks on the host.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Read the facts of a host that is not the control node
  fsrig.testbed.host_state:
    control_boot_id: another
"""

RETURN = """
ansible_facts:
  description: C(fsrig_host), unless the lock is released, and the lock's folder as C(fsrig_held_in).
  type: dict
  returned: unless the lock is refused
holder: {description: The playbook that has the lock., type: str, returned: when the lock is refused}
"""

import os
import shutil
import sys
from pathlib import Path

from ..module_utils import host_lock
from ..module_utils.boot import once
from ..module_utils.entry import Arguments, Result, serve
from ..module_utils.errors import FsrigError
from ..module_utils.linux import cpusets, facts, tuning
from ..module_utils.safety.state import Records

ARGUMENTS = {
    "control_boot_id": {"type": "str", "required": True},
    "hold": {"type": "str", "choices": ["taken", "released"]},
    "folder": {"type": "path"},
    "owner": {"type": "dict"},
    "timeout": {"type": "float"},
    "dead": {"type": "str", "default": ""},
    "fetched": {"type": "bool", "default": False},
}


def _is_provisioned(state_dir: Path) -> bool:
    try:
        return any("mount" in record for record in Records(state_dir).all().values())
    except FsrigError:
        return False


def work(params: Arguments, check: bool) -> Result:
    if sys.platform != "linux":
        raise FsrigError(f"fsrig measures Linux hosts only, and this one runs {os.uname().sysname}.")
    changed, changes, found = False, [], {}
    if params["hold"]:
        if os.geteuid() != 0:
            raise FsrigError("fsrig needs root. Log in as root, or as a user who may sudo.")
        state_dir, owner = Path(params["folder"]), params["owner"]
        if params["hold"] == "released":
            if not check and host_lock.is_held_by(state_dir, owner):
                once.cancel(state_dir, check)
                if not host_lock.is_measuring(state_dir):
                    # A runner that was killed must not leave other processes short of CPUs.
                    tuning.restore(state_dir, only=cpusets.files())
                host_lock.release(state_dir, owner, keep_code=_is_provisioned(state_dir))
                if params["fetched"]:
                    shutil.rmtree(host_lock.blocks_folder(state_dir, owner["run"]), ignore_errors=True)
            return {"changed": False, "ansible_facts": {"fsrig_held_in": ""}}
        held = (host_lock.obstacle if check else host_lock.take)(
            state_dir, owner, params["timeout"], params["dead"]
        )
        if held:
            return {"changed": False, "holder": held["playbook"], "msg": held["message"]}
        changed = not host_lock.is_measuring(state_dir) and tuning.restore(state_dir, check)
        if once.cancel(state_dir, check):
            changed, changes = True, ["Cancelled the trial boot that an earlier playbook had selected."]
        found["fsrig_held_in"] = str(state_dir.absolute())
    return {
        "changed": changed,
        "changes": changes,
        "ansible_facts": {**found, "fsrig_host": facts.gather(params["control_boot_id"])},
    }


if __name__ == "__main__":
    serve(ARGUMENTS, work)
