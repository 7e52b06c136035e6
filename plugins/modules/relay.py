#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: relay
short_description: Run another of fsrig's modules from code that the host keeps
description:
  - Ansible sends all of a module's code with each task, and the host compiles it each time. While a playbook
    holds the host, fsrig's modules send only this script, and their code once for each boot and version.
author: The fsrig developers (!UNKNOWN)
options:
  module: {description: The module's name within the collection., type: str, required: true}
  arguments: {description: "All its arguments, checked and of the right types.", type: dict, required: true}
  state_dir: {description: Where the hold and the code are kept., type: path, required: true}
  playbook: {description: The playbook that must have the hold., type: str, required: true}
  version: {description: A digest of the code., type: str, required: true}
  code: {description: "The code, as a zip file in base64.", type: str}
"""

EXAMPLES = """
- name: What a task of fsrig.testbed.storage sends to a held host
  fsrig.testbed.relay:
    module: storage
    arguments: {targets: [], state: present, erase: null, state_dir: /var/lib/fsrig}
    version: 9f86d081884c7d65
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
import syslog
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Callable

# Ansible fills this in, and bundles nothing with such a module. So it can import nothing of fsrig's.
ARGUMENTS = r"""<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"""
_PLUGINS = "ansible_collections.fsrig.testbed.plugins"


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


def _obstacle(folder: Path, playbook: str, version: str, code: str | None) -> str:
    """Why the folder cannot be run from, if it cannot."""
    # Nothing is synced, so what an earlier boot wrote is never run.
    stamp = f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}.{version}"
    with (folder.parent / "hold.json").open() as hold:
        fcntl.flock(hold, fcntl.LOCK_EX)
        if json.load(hold)["playbook"] != playbook:
            return "declined"
        if not _is_fit(folder, stamp):
            if not code:
                return "empty"
            _unpack(code, folder, stamp)
    return ""


def _load(folder: Path, module: str) -> Callable[[object], object]:
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = False
    try:
        work = import_module(f"{_PLUGINS}.modules.{module}").work
        return partial(import_module(f"{_PLUGINS}.module_utils.entry").outcome, work)
    except Exception:
        import shutil

        # A cleaner of old files may have taken some. The next task sends them again.
        shutil.rmtree(folder, ignore_errors=True)
        raise


def main() -> None:
    given = json.loads(ARGUMENTS)
    folder = Path(given["state_dir"], "code")
    try:
        obstacle = _obstacle(folder, given["playbook"], given["version"], given.get("code"))
        run = None if obstacle else _load(folder, given["module"])
    except Exception:
        # Such as a full disk, which only costs the saving: the module has yet to do anything.
        obstacle, run = "declined", None
    if not run:
        print(json.dumps({"relay": obstacle}))
        return
    if not given["_ansible_no_log"]:
        # As Ansible notes each module that it runs.
        syslog.syslog(f"ansible-fsrig.testbed.{given['module']} Invoked by {given['playbook']}")
    try:
        answer = json.dumps(run(given["arguments"]))
    except Exception as error:
        import traceback

        answer = json.dumps({"failed": True, "msg": repr(error), "exception": traceback.format_exc()})
    print(answer, flush=True)
    # Python's own tidying would still be going on when a runner begins to measure.
    os._exit(0)


if __name__ == "__main__":
    main()
