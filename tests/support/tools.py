"""fsrig's own builds and downloads on this machine, without Ansible."""

from __future__ import annotations

import functools
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fsrig"


@functools.lru_cache(maxsize=None)
def installed(*names):
    """`tools_installed` for these names. Host tests may run on a Python too old to deploy them itself."""
    command = [ROOT / ".venv/bin/python", "-m", "tests.support.tools", *names]
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "collections")}
    return json.loads(subprocess.check_output(command, cwd=ROOT, env=environment))


def this_platform():
    release = platform.freedesktop_os_release()
    return f"{release['ID']}-{release['VERSION_ID']}-{platform.machine()}"


def local_deployment(names, prefix, cache=CACHE, sysroot=None, study=None, kept=None, **source):
    from ansible_collections.fsrig.testbed.plugins.module_utils import toolstore
    from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds import deploy, fio, programs
    from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds.cache import Cache
    from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds.sources import Sources

    def call(tools):
        return toolstore.serve({"prefix": prefix, "tools": tools}, False)["tools"]

    uploads = tempfile.TemporaryDirectory(prefix="fsrig-uploads-")

    def send(path):
        return str(shutil.copyfile(path, Path(tempfile.mkdtemp(dir=uploads.name), "upload")))

    host = deploy.Connection(call, send, prefix=str(prefix), sysroot=sysroot)
    sources = Sources(Cache(cache), kept=kept)
    own = programs.items(study, this_platform(), str(prefix), sources) if study else {}
    return deploy.Deployment(names, host, this_platform(), sources, fio.Source(**source), own)


def deploy_all(deployment):
    found = deployment.survey()
    return {name: found.get(name) or deployment.install(name) for name in deployment.items}


if __name__ == "__main__":
    print(json.dumps(deploy_all(local_deployment(sys.argv[1:], CACHE / "test-prefix"))))
