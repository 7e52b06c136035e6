"""Run in the VM, beside a copy of module_utils: what fsrig sees of a device while a shell line runs."""

import json
import subprocess
import sys

from module_utils.linux import counters, neighbours, topology
from module_utils.linux.stack_devices import StackDevices

if __name__ == "__main__":
    device, line = sys.argv[1:]
    others = neighbours.Neighbours([0], topology.read_cpus(), StackDevices.plain(device))
    with others.watching():
        window = counters.Window(device)
        subprocess.run(["sh", "-ec", line], check=True, stdout=sys.stderr)
        window.close()
    print(json.dumps({"counts": window.counts, "flag": neighbours.sentence(others.result())}))
