from __future__ import annotations

DOCUMENTATION = """
module: fio_parse
short_description: The host's side of the action bench_parse
description:
  - Fails with fio's own words if it rejects a job. Use M(fsrig.testbed.bench_parse), which composes the jobs.
author: The fsrig developers (!UNKNOWN)
options:
  state_dir: {description: Where fsrig keeps its records on the host., type: path}
  fio: {description: The fio to ask., type: path, required: true}
  jobs: {description: "The jobs, as JSON.", type: str, required: true}
"""

EXAMPLES = """
- name: Check saved jobs
  fsrig.testbed.fio_parse:
    fio: /usr/bin/fio
    jobs: "{{ lookup('ansible.builtin.file', 'jobs.json') }}"
"""

RETURN = ""

import json

from ..module_utils.entry import Arguments, Result, serve
from ..module_utils.errors import FsrigError
from ..module_utils.tools.fio.parser import rejection

ARGUMENTS = {
    "fio": {"type": "path", "required": True},
    "jobs": {"type": "str", "required": True},
    "state_dir": {"type": "path"},
}


def work(params: Arguments, check_mode: bool) -> Result:
    if why := rejection(params["fio"], json.loads(params["jobs"])):
        raise FsrigError(why)
    return {"changed": False}


if __name__ == "__main__":
    serve(ARGUMENTS, work)
