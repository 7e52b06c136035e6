DOCUMENTATION = """
module: bench_kernels
short_description: Check that a host may boot the study's kernels, and build those that come as source
description:
  - A step of the role C(bench). It needs the run that M(fsrig.testbed.bench_open) has opened.
author: The fsrig developers (!UNKNOWN)
options:
  allow_reboot: {description: Whether the host may be rebooted., type: bool, default: false}
  overridden: {description: The kernel role's variables that are set., type: list, elements: str, default: []}
  unbuilt:
    description: What a kernel that does not build does to the run.
    type: str
    choices: [stop, skip]
    default: stop
  known_boot:
    description: From C(fsrig bisect), a boot in which to plan, if it has these C(cpus) and C(memory).
    type: dict
    default: {}
  state_dir: {description: Where fsrig keeps its records on the host., type: str, required: true}
  cache_dir: {description: Where the control node keeps sources and builds., type: str, required: true}
  mirror: {description: A Debian mirror for the source V(debian)., type: str, default: ''}
"""

EXAMPLES = """
- name: Build the study's kernels
  fsrig.testbed.bench_kernels:
    allow_reboot: true
    state_dir: /var/lib/fsrig
    cache_dir: ~/.cache/fsrig
"""

RETURN = """
kernels: {description: "By name, what the role C(kernel) needs to boot each.", type: dict, returned: success}
stays: {description: Whether the kernel that is running may stay for now., type: bool, returned: success}
staged: {description: How many of them are unpacked on the host., type: int, returned: success}
"""
