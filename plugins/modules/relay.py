#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: relay
short_description: Run another of fsrig's modules from code that the host keeps
description:
  - Ansible sends all of a module's code with each task, and the host compiles it each time. While a playbook
    holds the host, fsrig's modules send it once a boot, and then only this script.
author: The fsrig developers (!UNKNOWN)
options:
  module: {description: The module's full name., type: str, required: true}
  arguments: {description: Its arguments., type: dict, required: true}
  state_dir: {description: Where the hold and the code are kept., type: path, required: true}
  playbook: {description: The playbook that must have the hold., type: str, required: true}
  code: {description: "The code, as a zip file in base64.", type: str}
"""

EXAMPLES = """
- name: What a task of fsrig.testbed.storage sends to a held host
  fsrig.testbed.relay:
    module: fsrig.testbed.storage
    arguments: {targets: [], state_dir: /var/lib/fsrig}
    state_dir: /var/lib/fsrig
    playbook: "{{ fsrig_playbook }}"
"""

RETURN = """
relay:
  description: C(empty) asks for the code, and C(declined) for the module to be sent as usual.
  type: str
  returned: when the module was not run
"""

import sys

# A script on standard input would import from the current folder.
if "" in sys.path:
    sys.path.remove("")

import fcntl
import io
import json
import os
import runpy
from pathlib import Path

# Ansible fills this in, and bundles nothing with such a module. So it can import nothing of fsrig's.
ARGUMENTS = r"""<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"""


def _is_fit(folder: Path, stamp: str) -> bool:
    if not (folder / stamp).exists():
        return False
    found = folder.lstat()
    return found.st_uid == os.geteuid() and not found.st_mode & 0o077


def _unpack(code: str, folder: Path, stamp: str) -> None:
    import base64
    import shutil
    import zipfile

    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
    try:
        zipfile.ZipFile(io.BytesIO(base64.b64decode(code))).extractall(folder)
        (folder / stamp).touch()
    except OSError:
        shutil.rmtree(folder)
        raise


def _obstacle(folder: Path, playbook: str, code: str | None) -> str:
    """Why the folder cannot be run from, if it cannot."""
    # Nothing is synced, so what an earlier boot wrote is never run.
    stamp = f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {playbook}".replace("/", " ")
    with (folder.parent / "hold.json").open() as hold:
        fcntl.flock(hold, fcntl.LOCK_EX)
        if json.load(hold)["playbook"] != playbook:
            return "declined"
        if not _is_fit(folder, stamp):
            if not code:
                return "empty"
            _unpack(code, folder, stamp)
    return ""


def main() -> None:
    given = json.loads(ARGUMENTS)
    folder = Path(given["state_dir"], "code")
    try:
        obstacle = _obstacle(folder, given["playbook"], given.get("code"))
    except (OSError, ValueError):
        # Such as a full disk, which only costs the saving.
        obstacle = "declined"
    if obstacle:
        print(json.dumps({"relay": obstacle}))
        return
    settings = {name: value for name, value in given.items() if name.startswith("_ansible_")}
    arguments = {**given["arguments"], **settings, "_ansible_module_name": given["module"]}
    # A module that is run by hand reads its arguments from standard input.
    sys.stdin = io.TextIOWrapper(io.BytesIO(json.dumps({"ANSIBLE_MODULE_ARGS": arguments}).encode()))
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = False
    collection, _, name = given["module"].rpartition(".")
    try:
        runpy.run_module(f"ansible_collections.{collection}.plugins.modules.{name}", run_name="__main__")
    except SystemExit as end:
        # Python's own tidying would still be going on when a runner begins to measure.
        sys.stdout.flush()
        os._exit(1 if end.code else 0)
    except Exception as error:
        import traceback

        print(json.dumps({"failed": True, "msg": repr(error), "exception": traceback.format_exc()}))


if __name__ == "__main__":
    main()
