"""What all modules share: arguments in, result out, and a message in place of a traceback."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any, Callable, Dict, Mapping

from ansible.module_utils.basic import AnsibleModule

from .errors import FsrigError
from .hold import busy

# What Ansible gives a task, or takes from it. Each plugin's documentation has the keys.
Arguments = Dict[str, Any]
Result = Dict[str, Any]


def serve(spec: Arguments, work: Callable[[Any, bool], Mapping[str, object]]) -> None:
    """Call work(params, check_mode). With a `state_dir`, the host's hold cannot expire meanwhile."""
    module = AnsibleModule(argument_spec=spec, supports_check_mode=True)
    state_dir = None if module.check_mode else module.params.get("state_dir")
    try:
        with busy(Path(state_dir)) if state_dir else contextlib.nullcontext():
            result = work(module.params, module.check_mode)
    except (FsrigError, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(**result)
