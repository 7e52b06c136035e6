DOCUMENTATION = """
module: bench_runner
short_description: Record a block, start the detached runner on it, and fetch its samples
description:
  - A step of the role C(bench). It needs the run that M(fsrig.testbed.bench_open) has opened.
  - It also fetches, because a second task would start during the first sample and disturb a local host.
  - A block whose filesystem is unsupported is recorded as skipped.
author: The fsrig developers (!UNKNOWN)
options:
  block: {description: What M(fsrig.testbed.bench_next) returned as C(block)., type: str, required: true}
  mounted: {description: The target's entry in the fact C(filesystem_mounted)., type: dict, required: true}
  targets: {description: The fact C(storage_devices)., type: dict, required: true}
  tools: {description: The fact C(tools_installed)., type: dict, default: {}}
  boot_id: {description: The host's boot id., type: str, required: true}
  state_dir: {description: Where fsrig keeps its records on the host., type: str, required: true}
  max_failures:
    description: The run stops after this many failed samples in a row.
    type: int
    required: true
  cpuset: {description: Keep other processes off the samples' cores., type: bool, default: true}
  console_log: {description: The host's console log on the control node., type: str, default: ''}
  interval: {description: The time between fetches., type: raw, default: 15}
  outage: {description: Seconds that the host was away while the stack was built., type: float, default: 0}
  patience: {description: How long to wait for a host that does not answer., type: raw, default: 1800}
"""

EXAMPLES = """
- name: Start the runner
  fsrig.testbed.bench_runner:
    block: "{{ next_block.block }}"
    mounted: "{{ filesystem_mounted[next_block.target] }}"
    targets: "{{ storage_devices }}"
    boot_id: "{{ fsrig_host.boot_id }}"
    state_dir: /var/lib/fsrig
    max_failures: 5
"""

RETURN = """
rebooted: {description: Whether the host must be provisioned again., type: bool, returned: success}
"""
