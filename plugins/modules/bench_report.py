DOCUMENTATION = """
module: bench_report
short_description: Write the report and tell whether everything was measured
description:
  - A step of the role C(results). It needs the run that M(fsrig.testbed.bench_open) has opened.
  - It runs on the control node, once for all hosts, and fails unless everything was measured.
author: The fsrig developers (!UNKNOWN)
options:
  anonymous:
    description: Reports only the study, the numbers and listed facts of the machine.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Write the report
  fsrig.testbed.bench_report:
  run_once: true
"""

RETURN = """
msg:
  description: What is missing, a line each, or that everything was measured.
  type: str
  returned: always
resume:
  description: The command that resumes the run. Empty if it is finished.
  type: str
  returned: with a report
"""
