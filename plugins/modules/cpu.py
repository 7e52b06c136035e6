DOCUMENTATION = """
module: cpu
short_description: Choose the CPUs for each target, and tune or restore the CPUs
description:
  - Needs the facts of M(fsrig.testbed.host). The control node is never retuned.
  - Old values go to a journal on the host before anything is changed.
author: The fsrig developers (!UNKNOWN)
options:
  state:
    description: V(tuned) applies the settings, V(planned) only works them out, and V(restored) puts all back.
    type: str
    choices: [planned, tuned, restored]
    required: true
  state_dir: {description: Where fsrig keeps its records on the host., type: str, required: true}
  targets: {description: The fact C(storage_devices)., type: dict, default: {}}
  cpus: {description: "The CPUs to use in place of a target's node, such as V(0-3,8), or a list.", type: raw}
  governor: {description: The cpufreq governor. By default it is left alone., type: str}
  turbo: {description: Turbo on or off. By default it is left alone., type: bool}
  inherited:
    description: An earlier run's O(governor), O(turbo) and O(smt), each used if the host allows it.
    type: dict
    default: {}
  smt: {description: Sibling threads on or off. By default they are left alone., type: bool}
"""

EXAMPLES = """
- name: Run at a steady clock
  fsrig.testbed.cpu:
    state: tuned
    state_dir: /var/lib/fsrig
    governor: performance
    turbo: false
"""

RETURN = """
actions: {description: The tuning that is changed., type: list, elements: str, returned: where any is}
ansible_facts:
  description: The facts that are set.
  type: dict
  returned: unless O(state=restored)
  contains:
    cpu_settings:
      description: The C(pinned) CPUs of each target, the C(others) to choose from, and the C(tuning).
      type: dict
"""
