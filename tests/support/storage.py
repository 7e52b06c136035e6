"""Loop devices of a test's own, and the storage modules' work without Ansible around it."""

import contextlib
import hashlib
import os
import re
import subprocess
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.linux.devices import Device
from ansible_collections.fsrig.testbed.plugins.module_utils.linux.mounts import mounts
from ansible_collections.fsrig.testbed.plugins.module_utils.targets import preflight, provision, stacks

MIB = 1024**2
# How the two kinds of refusal end.
IN_USE = (
    r"\. Nothing was changed\. fsrig never erases a device that is in use: release it, or choose another\."
)
ASKS = r"\. Nothing was changed\. To erase it, add: -e storage_erase=erase-[0-9a-f]{12}"


def sh(*argv, stdin=None):
    done = subprocess.run([str(word) for word in argv], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def checksum(path):
    """Of every byte that has reached the device or file."""
    digest = hashlib.sha1()
    with Path(path).open("rb") as stream:
        os.fsync(stream.fileno())
        os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        for chunk in iter(lambda: stream.read(MIB), b""):
            digest.update(chunk)
    return digest.hexdigest()


def write_at(path, offset, data):
    with Path(path).open("r+b") as stream:
        stream.seek(offset)
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())


def token_in(message):
    return re.findall(r"-e storage_erase=(erase-[0-9a-f,ers-]+)", message)[-1]


def disk(device, name="nvme"):
    return {"name": name, "kind": "disk", "device": str(device)}


def refusal(step, *args, **kwargs):
    with pytest.raises(FsrigError) as caught:
        step(*args, **kwargs)
    return str(caught.value)


class Machine:
    """A state folder and a mount root under `folder`, and whatever the test attaches there."""

    def __init__(self, folder):
        self.folder = folder
        self.params = {"state_dir": str(folder / "state"), "mount_root": str(folder / "mnt"), "erase": None}
        self.stack = contextlib.ExitStack()

    def loop(self, size=32 * MIB):
        file = self.folder / f"disk{len(list(self.folder.glob('disk*')))}.img"
        file.touch()
        os.truncate(file, size)
        return sh("losetup", "--find", "--show", "--partscan", file)

    def mount(self, device, options="ro"):
        folder = self.folder / f"theirs-{Path(device).name}"
        folder.mkdir(exist_ok=True)
        sh("mount", "-o", options, device, folder)
        return folder

    def start(self, *argv):
        """A process that has printed its first line, and lives until the test ends."""
        process = subprocess.Popen(
            [str(word) for word in argv], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.stack.enter_context(process)
        assert process.stdout.readline()
        return process

    def preflight(self, *targets, check=False, **params):
        defaults = {
            "targets": list(targets),
            "filesystems": {},
            "dax": False,
            "space": 0,
            "control_node": True,
        }
        return preflight.check({**self.params, **defaults, **params}, check)

    def storage(self, *targets, check=False, **params):
        return provision.bring_up({**self.params, "targets": list(targets), **params}, check)

    def filesystem(self, devices, check=False, **params):
        defaults = {"target": "", "recipe": "ext4", "fresh": False, "skip_unsupported": False}
        defaults["claim_others"] = False
        return stacks.bring_up({**self.params, **defaults, "devices": devices, **params}, check)

    def provision(self, target, erase=None, **params):
        """The target's entry in filesystem_mounted."""
        self.preflight(target, erase=erase)
        devices = self.storage(target, erase=erase)["devices"]
        return self.filesystem(devices, erase=erase, **params)["mounted"][target["name"]]

    def teardown(self, check=False, **params):
        steps = [step.take_down({**self.params, **params}, check) for step in (stacks, provision)]
        return [action for step in steps for action in step["actions"]]

    def own_mounts(self):
        return [mount["path"] for mount in mounts() if mount["path"].startswith(f"{self.folder}/")]

    def own_loops(self):
        return [loop.path for loop in Device.all("loop*") if loop.backing_file.startswith(f"{self.folder}/")]

    def power_off(self):
        """Leave only files, as a reboot does."""
        self.stack.close()
        loops = self.own_loops()
        stacked = [loop.path for loop in Device.all("loop*") if loop.backing_file in loops]
        for loop in stacked + loops:
            # One that is still in use goes when its last user does.
            sh("losetup", "--detach", loop)
        for folder in reversed(self.own_mounts()):
            sh("umount", folder)


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path.resolve())
    yield machine
    machine.power_off()
