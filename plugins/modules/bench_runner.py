from __future__ import annotations

DOCUMENTATION = """
module: bench_runner
short_description: Start the detached runner on one block
description: A step of the bench role, which documents its variables. It does not wait for the runner.
author: The fsrig developers
"""

import json
from pathlib import Path
from typing import Any

from ..module_utils.entry import serve
from ..module_utils.runner.detach import start

ARGUMENTS = {"state_dir": {"type": "path", "required": True}, "job": {"type": "str", "required": True}}


def work(params: dict[str, Any], check: bool) -> dict[str, Any]:
    if not check:
        start(json.loads(params["job"]), Path(params["state_dir"]))
    return {"changed": True}


if __name__ == "__main__":
    serve(ARGUMENTS, work)
