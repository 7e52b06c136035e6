DOCUMENTATION = """
module: vm
short_description: Start, stop or remove fsrig's QEMU VM
description: Runs on the control node. Role C(vm) describes the hardware options and gives their defaults.
author: The fsrig developers (!UNKNOWN)
options:
  name: {description: The instance., type: str, required: true}
  cache_dir: {description: Where images and instances are kept., type: path, required: true}
  state: {description: The state wanted., type: str, default: started, choices: [started, stopped, absent]}
  user: {description: Whom Ansible logs in as., type: str, default: root, choices: [root, lab]}
  timeout: {description: Seconds to wait for SSH., type: int, default: 600}
  release: {description: The Debian release., type: str}
  bare: {description: Leave the tools out of the image., type: bool}
  labels: {description: Initialise the labels of the NVDIMMs., type: bool}
  cores: {description: Cores on each NUMA node., type: int}
  memory: {description: DRAM in all., type: str}
  nvdimm_size: {description: Size of each NVDIMM., type: str}
  disks: {description: Number of spare disks., type: int}
  disk_size: {description: Size of each spare disk., type: str}
  cxl_cards: {description: Number of persistent CXL cards., type: int}
  cxl_volatile_cards: {description: Number of volatile CXL cards., type: int}
  cxl_size: {description: Size of each CXL card., type: str}
"""

EXAMPLES = """
- name: Remove the VM
  fsrig.testbed.vm:
    name: lab
    cache_dir: ~/.cache/fsrig
    state: absent
"""

RETURN = """
running: {description: Whether the VM can be reached now., type: bool, returned: success}
variables: {description: Its inventory variables., type: dict, returned: when it is running}
"""
