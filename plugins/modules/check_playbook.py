DOCUMENTATION = """
module: check_playbook
short_description: Find the steps that the tags choose, and check that Ansible reads the user's variables
description:
  - The first task of fsrig's playbooks. It runs on the control node.
  - Fails for a tag that names no step, unless another playbook has imported this one.
  - Fails if a nearby C(group_vars) or C(host_vars) sets variables of fsrig's that Ansible has not read.
author: The fsrig developers (!UNKNOWN)
options:
  steps: {description: The tags of the playbook's steps., type: list, elements: str, required: true}
  needs_all: {description: A step that runs all the others too., type: str, default: ''}
"""

EXAMPLES = """
- name: Check the tags
  fsrig.testbed.check_playbook:
    steps: [storage, filesystem]
  tags: always
"""

RETURN = """
steps: {description: The steps that will run., type: list, elements: str, returned: success}
left_out: {description: The other steps., type: list, elements: str, returned: success}
"""
