"""The manual's molecule scenario, in an empty folder, with fsrig installed from its wheel."""

import subprocess

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds.cache import default_cache

from tests.support import installed, manual

FILES = [f"molecule/default/{name}.yml" for name in ("molecule", "create", "converge", "destroy")]


@pytest.mark.long
def test_it_boots_the_vm_and_removes_it(tmp_path):
    env, project = installed.environment(tmp_path, "molecule"), tmp_path / "project"
    (project / "molecule/default").mkdir(parents=True)
    for name in FILES:
        (project / name).write_text(manual.automation_file(name))
    instances = default_cache() / "vm/instances"
    before = set(instances.glob("molecule-*"))
    done = subprocess.run(
        ["molecule", "test"],
        cwd=project,
        env=env,
        input="",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    assert "dax=always" in done.stdout
    assert set(instances.glob("molecule-*")) <= before
