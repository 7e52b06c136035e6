from __future__ import annotations

DOCUMENTATION = """
module: runner
short_description: The host's side of the action bench_runner
description:
  - Forks the runner, and does not wait for it. Use M(fsrig.testbed.bench_runner), which composes the job.
author: The fsrig developers (!UNKNOWN)
options:
  state_dir: {description: Where fsrig keeps its records on the host., type: path, required: true}
  job:
    description: The block, its workloads and the host's environment, as JSON.
    type: str
    required: true
"""

EXAMPLES = """
- name: Start the runner on a saved job
  fsrig.testbed.runner:
    state_dir: /var/lib/fsrig
    job: "{{ lookup('ansible.builtin.file', 'job.json') }}"
"""

RETURN = ""

import json
from pathlib import Path

from ..module_utils.entry import Arguments, Result, serve
from ..module_utils.runner.detach import start

ARGUMENTS = {"state_dir": {"type": "path", "required": True}, "job": {"type": "str", "required": True}}


def work(params: Arguments, check: bool) -> Result:
    if not check:
        start(json.loads(params["job"]), Path(params["state_dir"]))
    return {"changed": True}


if __name__ == "__main__":
    serve(ARGUMENTS, work)
