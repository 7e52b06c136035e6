#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: relay
short_description: Run another of fsrig's modules from a code cache on the host
description:
  - Ansible sends a module's code with every task, and the host compiles it every time. While a playbook has
    the host locked, fsrig sends only this script, and the code once for each boot and version.
  - It keeps the last answer. A call that is sent again after a lost connection waits for that answer,
    and does not run twice.
author: The fsrig developers (!UNKNOWN)
options:
  module: {description: The module's name within the collection., type: str, required: true}
  arguments: {description: "The module's arguments, already validated.", type: dict, required: true}
  state_dir: {description: The folder of the host's lock and of the cache., type: path, required: true}
  playbook: {description: The id of the playbook that must have the lock., type: str, required: true}
  version: {description: A digest of the code., type: str, required: true}
  call: {description: A number that rises with each call of the playbook., type: int, required: true}
  boot_id: {description: "If given, the module runs only in this boot.", type: str}
  code: {description: "The code, as a zip file in base64.", type: str}
"""

EXAMPLES = """
# Playbooks do not call this module. fsrig's action plugins do.
- name: What a task of fsrig.testbed.cpu_tuning sends to a locked host
  fsrig.testbed.relay:
    module: cpu_tuning
    arguments: {state_dir: /var/lib/fsrig, tuning: null}
    version: 9f86d081884c7d65
    call: 1
    state_dir: /var/lib/fsrig
    playbook: "{{ fsrig_playbook }}"
"""

RETURN = """
relay:
  description: C(empty) asks for the code, and C(declined) for the usual module. C(rebooted) is a new boot.
  type: str
  returned: when the module was not run
"""

import sys

# Python puts the current folder on the path of a script from standard input. Import nothing from there.
while "" in sys.path:
    sys.path.remove("")

import base64
import contextlib
import fcntl
import gc
import io
import json
import os
import shutil
import syslog
import traceback
import zipfile
from importlib import import_module
from pathlib import Path
from typing import Any

# Ansible fills this in, and sends such a module without a bundle of its imports.
ARGUMENTS = r"""<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"""
_PLUGINS = "ansible_collections.fsrig.testbed.plugins"


def _boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def _load(cache: Path, request: dict[str, Any]) -> Any:
    """Import the module from the cache. Returns None if the cache is not valid and no code was sent."""
    # The cache is never synced, so a crash may damage it. It is valid only in the boot that wrote it.
    stamp = cache / f"{_boot_id()}.{request['version']}"
    try:
        is_valid = stamp.exists() and cache.lstat().st_uid == os.geteuid()
        if not is_valid or cache.lstat().st_mode & 0o077:
            if "code" not in request:
                return None
            shutil.rmtree(cache, ignore_errors=True)
            cache.mkdir(mode=0o700)
            zipfile.ZipFile(io.BytesIO(base64.b64decode(request["code"]))).extractall(cache)
            stamp.touch()
        sys.path.insert(0, str(cache))
        sys.dont_write_bytecode = False
        # Imports make no garbage, and looking for some would add a tenth to their time.
        gc.disable()
        module = import_module(f"{_PLUGINS}.modules.{request['module']}")
        gc.freeze()
        gc.enable()
        return module
    except Exception:
        # The disk is full, or a file has been deleted. The next task sends the code again.
        shutil.rmtree(cache, ignore_errors=True)
        raise


def _note(record: int, request: dict[str, Any], answer: object) -> None:
    text = json.dumps([request["playbook"], request["call"], answer]).encode()
    # On a full disk the module's own answer matters more.
    with contextlib.suppress(OSError):
        os.ftruncate(record, os.pwrite(record, text, 0))


def _once(record: int, request: dict[str, Any], module: Any) -> object:
    """A module goes on when its connection is lost. Wait for it, and do not repeat its work."""
    # Unlike flock, this lock does not pass to the runner, which a module forks.
    fcntl.lockf(record, fcntl.LOCK_EX)
    with contextlib.suppress(ValueError):
        playbook, call, answer = json.loads(os.pread(record, os.fstat(record).st_size, 0))
        if playbook == request["playbook"] and call > request["call"]:
            # The network has delivered an old call late.
            return {"relay": "declined"}
        if [playbook, call] == [request["playbook"], request["call"]] and answer:
            return answer
    _note(record, request, None)
    answer = import_module(f"{_PLUGINS}.module_utils.entry").outcome(module.work, request["arguments"])
    _note(record, request, answer)
    return answer


def _run(request: dict[str, Any]) -> object:
    if request.get("boot_id") and request["boot_id"] != _boot_id():
        return {"relay": "rebooted"}
    try:
        with Path(request["state_dir"], "hold.json").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if json.load(lock)["playbook"] != request["playbook"]:
                return {"relay": "declined"}
            module = _load(Path(request["state_dir"], "code"), request)
            if module is None:
                return {"relay": "empty"}
            record = os.open(Path(request["state_dir"], "code/last-call"), os.O_RDWR | os.O_CREAT, 0o600)
    except Exception:
        # The module has not started, so Ansible can safely send it in the usual way.
        return {"relay": "declined"}
    if not request["_ansible_no_log"]:
        syslog.syslog(f"ansible-fsrig.testbed.{request['module']} Invoked by {request['playbook']}")
    return _once(record, request, module)


def main() -> None:
    if os.isatty(2):
        # Without pipelining there is a terminal, whose hangup would kill mkfs halfway.
        with contextlib.suppress(OSError):
            os.setsid()
    try:
        answer = json.dumps(_run(json.loads(ARGUMENTS)))
    except Exception as error:
        answer = json.dumps({"failed": True, "msg": repr(error), "exception": traceback.format_exc()})
    print(f"\n{answer}", flush=True)
    # Skip Python's shutdown, which would still be using a CPU when the runner starts to measure.
    os._exit(0)


if __name__ == "__main__":
    main()
