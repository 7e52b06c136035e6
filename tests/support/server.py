"""Samples of the raid-server tools under strace."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
_TAKE = """
import json, sys
from tests.support.samples import Rig
mounted, tools, tool, options = json.load(sys.stdin)
rig = Rig(mounted)
rig.tools = tools
print(json.dumps(rig.sample(tool, options=options)))
"""


def traced(rig, log, calls, tool, **options):
    """An ok sample, and each call that it made as (name, arguments), with descriptors shown as paths."""
    strace = ["strace", "-f", "--seccomp-bpf", "-y", "-qq", "-s", "0", "-o", log, "-e", f"trace={calls}"]
    output = subprocess.check_output(
        [*strace, sys.executable, "-c", _TAKE],
        input=json.dumps([rig.mounted, rig.tools, tool, options]).encode(),
        env={**os.environ, "PYTHONPATH": f"{ROOT}:{ROOT / 'collections'}"},
    )
    sample = json.loads(output)
    assert sample["status"] == "ok", sample["reason"]
    return sample, re.findall(r"^\d+ +(\w+)\((.*)", log.read_text(errors="replace"), re.MULTILINE)
