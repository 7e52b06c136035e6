DOCUMENTATION = """
module: bench_precondition
short_description: Write the targets that have a precondition until they are ready
description:
  - A step of the role C(bench). It needs the run that M(fsrig.testbed.bench_plan) has planned.
  - It does the work once a run, unless a target has been trimmed or used by others since.
author: The fsrig developers (!UNKNOWN)
options:
  devices: {description: The fact C(storage_devices)., type: dict, required: true}
  tools: {description: The fact C(tools_installed)., type: dict, required: true}
  erase: {description: "Consent tokens, as a list or with commas.", type: raw}
  mount_root: {description: The folder under which each target is mounted., type: str, required: true}
  state_dir: {description: Where fsrig keeps its records on the host., type: str, required: true}
"""

EXAMPLES = """
- name: Precondition the drives
  fsrig.testbed.bench_precondition:
    devices: "{{ storage_devices }}"
    tools: "{{ tools_installed }}"
    mount_root: /mnt/fsrig
    state_dir: /var/lib/fsrig
"""

RETURN = ""
