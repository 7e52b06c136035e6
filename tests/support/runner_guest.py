"""The real runner inside the VM, without Ansible. Run as a script there, it reads a job from its input."""

import json
import sys
import tempfile
from pathlib import Path


def run(storage, mounted, script, points=({},), **workload):
    """The samples of a block of one command. `storage` is of storage_guest.py."""
    from tests.support.samples import Rig
    from tests.support.storage_guest import HOME

    command, rig = ["python3", f"{HOME}/runner_guest.py"], Rig(mounted)
    if not hasattr(storage, "host"):
        storage.vm.put(__file__, HOME)
        storage.host = json.loads(storage.vm.run(command, stdin="null").stdout)
    rig.host = storage.host
    job = rig.job("command", points, run=script, **workload)
    *samples, outcome = map(json.loads, storage.vm.run(command, stdin=json.dumps(job)).stdout.splitlines())
    assert outcome["outcome"] == "done", outcome
    return samples


if __name__ == "__main__":
    from module_utils.linux import facts
    from module_utils.runner.block import RESULTS, run_block

    if job := json.load(sys.stdin):
        with tempfile.TemporaryDirectory() as folder:
            run_block(job, Path(folder), Path(__file__).with_name("state"))
            print(Path(folder, RESULTS).read_text(), end="")
    else:
        print(json.dumps(facts.gather("another machine's boot")))
