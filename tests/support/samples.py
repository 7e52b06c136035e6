"""Real samples through the real runner, on a loop file, without Ansible."""

import contextlib
import json
import os
import shutil
import tempfile
import traceback
import uuid
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.filesystems import recipes
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import facts, processes, topology
from ansible_collections.fsrig.testbed.plugins.module_utils.process import run
from ansible_collections.fsrig.testbed.plugins.module_utils.records import (
    BlockRecord,
    Environment,
    RunnerJob,
    WorkloadRecord,
)


@contextlib.contextmanager
def loop_filesystem(kind="ext4", size="1G"):
    """A fresh filesystem, described as the filesystem role would describe it."""
    from ansible_collections.fsrig.testbed.plugins.module_utils.linux.mounts import mount_of

    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fsrig-test-")))
        home.chmod(0o755)
        path = home / "mnt"
        path.mkdir()
        run(["truncate", "-s", size, home / "image"])
        device = run(["losetup", "--find", "--show", home / "image"]).stdout.strip()
        stack.callback(run, ["losetup", "-d", device])
        # With fsrig's own options: after a plain mkfs, ext4 writes inode tables at a moment of its choosing.
        recipe = recipes.parse(kind)
        mkfs = recipe.mkfs_command(device, str(uuid.uuid4()), None)
        mount = recipe.mount_command(device, str(path))
        run(mkfs)
        run(mount)
        stack.callback(run, ["umount", path], ok=None)
        (path / "scratch").mkdir()
        layer = {"layer": "filesystem", "devices": [device], "path": str(path), "mount_command": mount}
        layer.update(folder=str(path / "scratch"), options=mount_of(path)["options"])
        yield {
            "layers": [layer],
            "device": device,
            "devices": [device],
            "path": str(path),
            "scratch": str(path / "scratch"),
            "type": recipe.type,
            "options": mount_of(path)["options"],
            "dax": False,
            "wants_dax": False,
            "commands": [mkfs, mount],
            "mount_command": mount,
            "mkfs_seconds": 0.25,
        }


class Rig:
    """Runs blocks on one mounted filesystem. Set `tools` to stand in for the tools role."""

    def __init__(self, mounted):
        self.mounted = mounted
        self.tools = {}
        self.node = None
        self.target = {}  # more facts of the target
        self.state_dir = None
        self.host = facts.gather(processes.boot_id())

    def job(self, tool, points, timeout=120, max_failures=5, watches_others=False, **workload):
        from ansible_collections.fsrig.testbed.plugins.module_utils.tools import TOOLS
        from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.fio_text import job_texts

        defaults = {
            name: each.default for name, each in TOOLS[tool].settings.items() if each.default is not None
        }
        target = {
            "name": "t",
            "kind": "loop",
            "device": self.mounted["device"],
            "devices": self.mounted["devices"],
            "dax": False,
            "emulated": True,
        }
        cpus = self.host["cpu"]["cpus"]
        target.update(cpus=topology.pin(cpus, self.node), other_cpus=topology.others(cpus, self.node))
        target.update({"backing": "disk", "geometry": None, **self.target})
        blank = WorkloadRecord(matrix={}, options={}, env={}, run=None, job=None, metrics={}, monitors=[])
        workload = {**blank, "tool": tool, **workload}
        tasks = [
            {"id": f"s{index}", "workload": "w", "point": point, "timeout": timeout, "skip": None}
            for index, point in enumerate(points)
        ]
        for task in tasks:
            task["settings"] = {**defaults, **workload["options"], **task["point"]}
        block = BlockRecord(id="b", target="t", mounted=self.mounted, tasks=tasks)
        host = Environment(**self.host, targets={"t": target}, tools=self.tools, tuning={})
        return RunnerJob(
            run="test",
            block=block,
            workloads={"w": workload},
            environment=host,
            job_texts=job_texts(block, {"w": workload}, host),
            failures=0,
            max_failures=max_failures,
            watches_others=watches_others,
        )

    def block(self, tool, points, **workload):
        """The runner's records: one for each point, then the block's outcome."""
        from ansible_collections.fsrig.testbed.plugins.module_utils.runner.block import RESULTS, run_block

        job = json.loads(json.dumps(self.job(tool, points, **workload)))
        folder = Path(tempfile.mkdtemp(prefix="fsrig-test-"))
        # The runner kills all of its descendants, so it must not be the test process itself.
        pid = os.fork()
        if pid == 0:
            try:
                run_block(job, folder, self.state_dir or folder)
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(0)
        os.waitpid(pid, 0)
        records = [json.loads(line) for line in (folder / RESULTS).read_text().splitlines()]
        shutil.rmtree(folder)
        return records

    def sample(self, tool, point=None, **workload):
        """One sample. `workload` takes options (sizes in bytes), env, run, job, metrics and monitors."""
        return self.block(tool, [point or {}], **workload)[0]


@pytest.fixture
def rig(request):
    """A Rig on ext4, or on the type given by indirect parametrisation."""
    with loop_filesystem(getattr(request, "param", "ext4")) as mounted:
        yield Rig(mounted)
