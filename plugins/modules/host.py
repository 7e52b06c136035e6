DOCUMENTATION = """
module: host
short_description: Read a host's facts, and take or release the lock on it
description:
  - The lock keeps two runs off one host. Taking it also puts back any tuning that a dead run left behind.
author: The fsrig developers (!UNKNOWN)
options:
  hold:
    description: What to do with the lock. By default it is left alone.
    type: str
    choices: [taken, released]
  state_dir: {description: Where fsrig keeps its records on the host. A lock needs it., type: str}
  overdue:
    description: The host has been waited for in vain, so it is power-cycled at once if it does not answer.
    type: bool
    default: false
  timeout: {description: "How long a silent run keeps its lock, such as V(10m).", type: raw, default: 0}
"""

EXAMPLES = """
- name: Read the facts
  fsrig.testbed.host:

- name: Keep other runs off the host
  fsrig.testbed.host:
    hold: taken
    state_dir: /var/lib/fsrig
    timeout: 10m
"""

RETURN = """
ansible_facts:
  description: The facts that are set.
  type: dict
  returned: unless O(hold=released)
  contains:
    fsrig_host:
      description: The host's C(os), C(kernel), C(cpu), C(numa), C(memory), C(packages), C(boot_id) and more.
      type: dict
"""
