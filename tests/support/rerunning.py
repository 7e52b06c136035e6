"""Beginning a run as the playbook does, without a host."""

import tempfile
from pathlib import Path

from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs import opening


def begin(study, path, hosts=("h",), **variables):
    blank = dict.fromkeys(["scale", "only", "rounds", "budget", "seed", "noise", "monitors"], "")
    asked = {**blank, "study": study, "results": path.parent, "run": path.name, **variables}
    with tempfile.TemporaryDirectory() as staging:
        run = opening.open_run(asked, list(hosts), Path(staging))
        opening.claim(run, Path(staging))
    opening.unclaim(run.path)
    return run
