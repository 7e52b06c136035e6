"""What all modules share: arguments in, result out, and a message in place of a traceback."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any, Callable, Dict, Mapping

from .errors import FsrigError
from .host_lock import busy
from .process import COMMANDS, reset_limits, standard_umask

# What Ansible gives a task, or takes from it. Each plugin's documentation has the keys.
Arguments = Dict[str, Any]
Result = Dict[str, Any]
Work = Callable[[Any, bool], Mapping[str, object]]


def outcome(work: Work, params: Arguments, check_mode: bool = False) -> Result:
    """The result of work(params, check_mode). With a `state_dir`, the host's lock cannot expire meanwhile."""
    state_dir = None if check_mode else params.get("state_dir")
    COMMANDS.clear()
    reset_limits()
    try:
        with standard_umask(), busy(Path(state_dir)) if state_dir else contextlib.nullcontext():
            result = dict(work(params, check_mode))
    except (FsrigError, OSError) as error:
        result = {"failed": True, "msg": str(error)}
    return {"commands": [*COMMANDS], **result} if COMMANDS else result


def serve(spec: Arguments, work: Work) -> None:
    # The module `relay` does without this, which takes as long to import as all of fsrig.
    from ansible.module_utils.basic import AnsibleModule

    module = AnsibleModule(argument_spec=spec, supports_check_mode=True)
    result = outcome(work, module.params, module.check_mode)
    (module.fail_json if result.get("failed") else module.exit_json)(**result)
