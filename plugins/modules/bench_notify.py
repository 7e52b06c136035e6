DOCUMENTATION = """
module: bench_notify
short_description: Run bench_notify_command on the control node, if it is set
description:
  - For C(fsrig bisect), which notifies once for all its runs. The playbook C(bench) notifies by itself.
  - The command is read from the variable, and is no argument, so that Ansible never prints it.
author: The fsrig developers (!UNKNOWN)
options:
  data: {description: "Its variables, such as C(status) for C(FSRIG_STATUS).", type: dict, default: {}}
  text: {description: The command's standard input., type: str, default: ''}
"""

EXAMPLES = """
- name: Say that the night's work is done
  fsrig.testbed.bench_notify:
    data: {status: finished}
    text: All studies have run.
"""

RETURN = ""
