"""The storage modules' work inside the VM, without Ansible's cost for each call.

Run as a script in the guest, it serves one JSON request a line.
"""

import contextlib
import functools
import json
import os
import resource
import signal
import subprocess
import sys
import time
import traceback
from pathlib import Path

HOME = str(Path(__file__).parent) if __name__ == "__main__" else f"/root/storage-test-{os.getpid()}"
DEFAULTS = {
    "state_dir": f"{HOME}/state",
    "mount_root": f"{HOME}/mnt",
    "filesystems": {},
    "dax": False,
    "space": 0,
    "control_node": False,
    "target": "",
    "recipe": "ext4",
    "fresh": False,
    "skip_unsupported": False,
    "claim_others": False,
}
READ_ONLY = ("wipefs --no-act", "blkid", "modprobe --dry-run", "udevadm settle", "lvm lvs", "dmsetup targets")


class Storage:
    """The control node's end. A step returns its result, or {"refusal": message}."""

    def __init__(self, vm):
        self.vm = vm
        self.process = None
        vm.put(Path(__file__).resolve().parents[2] / "plugins/module_utils", HOME)
        vm.put(__file__, HOME)

    def call(self, step, **params):
        if self.process is None:
            command = self.vm.machine.ssh(f"python3 {HOME}/storage_guest.py")
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        print(json.dumps([step, params]), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def close(self):
        if self.process:
            self.process.communicate()
        self.process = None

    def sh(self, script):
        result = self.call("sh", script=script)
        assert result["code"] == 0, result
        return result["output"].strip()

    def loops(self, count, size="24M"):
        """Small devices, so that their checksums are quick."""
        one = f"f=$(mktemp -p {HOME} XXXXXX.img); truncate -s {size} $f; losetup --find --show $f"
        return self.sh(f"for n in $(seq {count}); do {one}; done").split()

    def checksum(self, *devices):
        return self.sh(
            f"for d in {' '.join(devices)}; do dd if=$d bs=1M iflag=direct status=none; done | cksum"
        )

    def provision(self, target, **params):
        result = self.call("preflight", targets=[target], **params)
        if "refusal" not in result:
            result = self.call("storage", targets=[target], **params)
        if "refusal" not in result:
            result = self.call("filesystem", devices=result["devices"], **params)
        return result

    def teardown(self, **params):
        result = self.call("unmount", **params)
        return result if "refusal" in result else self.call("remove", **params)


@contextlib.contextmanager
def storage_in(vm):
    storage = Storage(vm)
    try:
        yield storage
    finally:
        storage.close()
        detach = f"losetup -nO NAME,BACK-FILE | awk '/{Path(HOME).name}/ {{print $1}}' | xargs -r losetup -d"
        vm.run(f"{detach}; rm -rf --one-file-system {HOME}")


def killed_at(at, work):
    """Do the work in a child, and kill that before a step: the one with this number, or that starts so.

    A step is a command that changes something, or a change to a file such as the journal.
    """
    steps = []

    def before(event, details):
        if event not in ("subprocess.Popen", "os.rename", "os.remove", "os.rmdir"):
            return
        if event == "os.remove" and not os.path.lexists(details[0]):
            return
        step = " ".join(details[1]) if event == "subprocess.Popen" else f"{event} {details[0]}"
        step = step.rpartition(" without-exportfs ")[2]
        if not step.startswith(READ_ONLY):
            steps.append(step)
            if len(steps) == at or step.startswith(f"{at} "):
                print(json.dumps({"killed": step}), flush=True)
                os.kill(os.getpid(), signal.SIGKILL)

    if child := os.fork():
        os.waitpid(child, 0)
        return
    sys.addaudithook(before)
    try:
        print(json.dumps(work()), flush=True)
    except BaseException:
        print(json.dumps({"refusal": traceback.format_exc()}), flush=True)
    os._exit(0)


def serve():
    from module_utils.errors import FsrigError, Invalid
    from module_utils.sample.workspace import Workspace
    from module_utils.targets import preflight, provision, stacks

    def shell(params, _):
        done = subprocess.run(["sh", "-ec", params["script"]], input="", capture_output=True, text=True)
        return {"code": done.returncode, "output": done.stdout, "errors": done.stderr}

    def workspace(params):
        block = {"target": Path(params["mounted"]["path"]).stem, "mounted": params["mounted"]}
        return Workspace(block, Path(params["state_dir"]))

    def sample(params, _):
        """The script, between the steps that the runner takes for the stack."""
        space = workspace(params)
        try:
            space.prove_mount()
            space.sync()
            with space.stack.around_sample(lambda *_: None):
                return shell(params, _)
        except Invalid as error:
            return {"invalid": str(error)}

    def work(step, params):
        try:
            return steps[step]({**DEFAULTS, **params}, params.get("check", False))
        except (FsrigError, OSError) as error:
            return {"refusal": str(error)}

    steps = {
        "sample": sample,
        "close": lambda params, _: workspace(params).close() or {},
        "cpu": lambda *_: time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]),
        "sh": shell,
        "preflight": preflight.check,
        "storage": provision.bring_up,
        "filesystem": stacks.bring_up,
        "unmount": stacks.take_down,
        "remove": provision.take_down,
    }
    for line in sys.stdin:
        step, params = json.loads(line)
        if "kill_at" in params:
            killed_at(params["kill_at"], functools.partial(work, step, params))
        else:
            print(json.dumps(work(step, params)), flush=True)


if __name__ == "__main__":
    serve()
