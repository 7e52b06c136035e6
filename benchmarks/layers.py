"""What a block of each layer costs, beside the same commands in a shell. Run it as root.

python -m benchmarks.layers [STACK]...

A stack runs on loop files of this machine. One that needs md, device-mapper or NFS runs in the VM.
"""

from __future__ import annotations

import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tests.support.storage_guest import HOME, Storage, storage_in
from tests.support.vm import Guest

INSTALL_NFS = "SYSTEMD_OFFLINE=1 apt-get install -y --no-install-recommends nfs-kernel-server"
BINDFS = {"run": 'bindfs -f "$FSRIG_LOWER" "$FSRIG_UPPER"'}
STACKS: dict[str, dict[str, Any]] = {
    "plain": {},
    "raw": {"type": "none"},
    "log": {"log": "16m"},
    "mirror": {"type": "btrfs", "count": 2, "mkfs": "-d raid1 -m raid1"},
    "md": {"count": 2, "under": [{"md": {"level": 1}}]},
    "luks": {"under": ["crypt"]},
    "plain-crypt": {"under": [{"crypt": {"format": "plain"}}]},
    "lvm": {"under": ["lvm"]},
    "thin": {"under": [{"lvm": {"thin": True}}]},
    "overlay": {"over": ["overlay"]},
    "fuse": {"over": [{"fuse": BINDFS}]},
    "nfs": {"over": ["nfs"]},
}


class ThisMachine:
    """Stands in for the VM."""

    def __init__(self) -> None:
        self.machine = self

    def ssh(self, line: str) -> list[str]:
        return ["sh", "-c", line]

    def run(self, line: str) -> None:
        subprocess.run(self.ssh(line), check=True)

    def put(self, source: Path, folder: str) -> None:
        (shutil.copytree if Path(source).is_dir() else shutil.copy)(source, Path(folder, Path(source).name))


def passed(result: dict[str, Any]) -> dict[str, Any]:
    if "refusal" in result:
        raise SystemExit(result["refusal"])
    return result


def block(storage: Storage, devices: dict[str, Any], recipe: dict[str, Any]) -> dict[str, Any]:
    """As in a study: the safety check, unwinding the last stack, building this one, and the block's end."""
    result = storage.call("filesystem", devices=devices, recipe=recipe, fresh=True, claim_others=True)
    (mounted,) = passed(result)["mounted"].values()
    passed(storage.call("close", mounted=mounted))
    return dict(mounted)


def by_hand(mounted: dict[str, Any]) -> Iterator[str]:
    """The commands that fsrig recorded, and those that undo them. Nothing is checked or journalled."""
    for command in mounted["commands"]:
        yield "printf key | " * ("--key-file=-" in command) + shlex.join(command)
    for layer in reversed(mounted["layers"]):
        if layer["layer"] == "md":
            yield "udevadm settle"
        for command in layer.get("down_commands", [["umount", layer["path"]]]):
            # A server lets go of the filesystem below a moment after it was told to stop.
            yield f"for _ in $(seq 99); do {shlex.join(command)} && break; sleep 0.05; done"


def cost(storage: Storage, work: Callable[[], object]) -> tuple[float, float]:
    """Elapsed seconds, and the CPU seconds of the processes that did the work."""
    cpu, began = storage.call("cpu"), time.monotonic()
    work()
    return time.monotonic() - began, storage.call("cpu") - cpu


def compare(storage: Storage, name: str, rounds: int) -> str:
    """The two take turns, each on devices of its own."""
    recipe = {"type": "ext4", **STACKS[name]}
    count = recipe.get("count", 1) + ("log" in recipe)
    targets = [
        {"name": it, "kind": "disk", "devices": storage.loops(count, "256M")} for it in ("fsrig", "shell")
    ]
    ours, theirs = (passed(storage.call("storage", targets=[it]))["devices"] for it in targets)
    mounted = block(storage, theirs, recipe)
    passed(storage.teardown())
    script = "\n".join(by_hand(mounted))
    storage.sh(f"mkdir -p {mounted['path']}")
    block(storage, ours, recipe)
    pairs = [
        (cost(storage, lambda: block(storage, ours, recipe)), cost(storage, lambda: storage.sh(script)))
        for _ in range(rounds)
    ]
    passed(storage.teardown())
    used = " ".join(device for target in targets for device in target["devices"])
    storage.sh(f"wipefs -aq {used}; losetup -d {used}; cd {HOME}; rm -rf --one-file-system state mnt ./*.img")
    seconds = [statistics.median(pair[side][0] for pair in pairs) for side in (0, 1)]
    ratios = [statistics.median(one[at] / other[at] for one, other in pairs) for at in (0, 1)]
    return f"| {name} | {seconds[0]:.2f} s | {seconds[1]:.2f} s | {ratios[0]:.1f} | {ratios[1]:.1f} |"


def main(names: list[str]) -> None:
    in_vm = [name for name in names if "under" in STACKS[name] or name == "nfs"]
    print("| Stack | fsrig | Shell | Ratio | Ratio of CPU time |\n|---|---|---|---|---|")
    with storage_in(ThisMachine()) as storage:
        for name in (it for it in names if it not in in_vm):
            print(compare(storage, name, rounds=7), flush=True)
    if not in_vm:
        return
    with tempfile.TemporaryDirectory() as folder:
        vm = Guest(f"layers-{os.getpid()}", Path(folder))
        try:
            vm.start()
            if "nfs" in names:
                vm.run(f"command -v rpc.nfsd || (apt-get update && {INSTALL_NFS})")
            with storage_in(vm) as storage:
                for name in in_vm:
                    print(compare(storage, name, rounds=3).replace(" |", ", in the VM |", 1), flush=True)
        finally:
            vm.machine.destroy()


if __name__ == "__main__":
    main(sys.argv[1:] or list(STACKS))
