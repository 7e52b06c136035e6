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
  steps:
    description: The steps that the tags have chosen. Without V(results), it only says why any host stopped.
    type: list
    elements: str
    default: [bench, results]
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
outcome:
  description: What the role C(results) sets as the fact C(bench_outcome).
  type: dict
  returned: unless the run cannot be read
resume:
  description: The command that resumes the run. Empty if it is finished.
  type: str
  returned: with a report
"""
