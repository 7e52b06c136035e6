DOCUMENTATION = """
module: bench_plan
short_description: Record a host's environment and plan its samples
description:
  - A step of the role C(bench). It needs the run that M(fsrig.testbed.bench_open) has opened.
  - It asks the host for the versions of its software. In a rerun, it lists what differs from the original.
author: The fsrig developers (!UNKNOWN)
options:
  facts: {description: The fact C(fsrig_host)., type: dict, required: true}
  targets: {description: The fact C(storage_devices)., type: dict, required: true}
  cpu: {description: The fact C(cpu_settings)., type: dict, required: true}
  tools: {description: The fact C(tools_installed)., type: dict, default: {}}
  packages: {description: The packages whose versions are recorded., type: list, elements: str, default: []}
  kernels: {description: What M(fsrig.testbed.bench_kernels) returned., type: dict, default: {}}
  given: {description: "The user's files to keep in the run, by checksum.", type: dict, default: {}}
  same: {description: Whether a rerun stops at a difference in software., type: bool, default: false}
  disturbed:
    description: What becomes of a sample that others have disturbed.
    type: str
    choices: [retake, flag, ignore]
    default: retake
"""

EXAMPLES = """
- name: Plan the samples
  fsrig.testbed.bench_plan:
    facts: "{{ fsrig_host }}"
    targets: "{{ storage_devices }}"
    cpu: "{{ cpu_settings }}"
"""

RETURN = """
turns:
  description: The most times that a next block need be asked for.
  type: int
  returned: outside check mode
resume: {description: The command that resumes the run., type: str, returned: outside check mode}
"""
