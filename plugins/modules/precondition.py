from __future__ import annotations

DOCUMENTATION = """
module: precondition
short_description: The host's side of the action bench_precondition
description:
  - Erases a target under the safety rule, and writes to it for up to two minutes.
  - Use M(fsrig.testbed.bench_precondition), which repeats that until the target is ready.
author: The fsrig developers (!UNKNOWN)
extends_documentation_fragment:
  - fsrig.testbed.storage
options:
  devices: {description: The fact storage_devices., type: dict, required: true}
  target: {description: The name of a target that has a C(precondition)., type: str, required: true}
  run: {description: The run's id. Another run starts afresh., type: str, required: true}
  fio: {description: The fio to write with., type: path, required: true}
  mount_root: {description: The folder under which each target is mounted., type: path, required: true}
"""

EXAMPLES = """
- name: Take one step
  fsrig.testbed.precondition:
    devices: "{{ storage_devices }}"
    target: ssd
    run: mine
    fio: /usr/bin/fio
    mount_root: /mnt/fsrig
    state_dir: /var/lib/fsrig
"""

RETURN = """
record: {description: "What has been written so far, and each round's rate.", type: dict, returned: success}
"""

from ..module_utils.entry import Arguments, Result, serve
from ..module_utils.runner.preconditioning import step

ARGUMENTS = {
    "devices": {"type": "dict", "required": True},
    "target": {"type": "str", "required": True},
    "run": {"type": "str", "required": True},
    "fio": {"type": "path", "required": True},
    "mount_root": {"type": "path", "required": True},
    "erase": {"type": "raw"},
    "state_dir": {"type": "path", "required": True},
}


def work(params: Arguments, check_mode: bool) -> Result:
    if check_mode:
        return {"changed": True}
    record, has_written = step(params)
    return {"changed": has_written, "record": record}


if __name__ == "__main__":
    serve(ARGUMENTS, work)
