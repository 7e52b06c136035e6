"""The three things that fsrig must ask Ansible's internals, because no public interface tells them.

Nothing else may use an internal. `make test-newest-ansible` checks them against the newest ansible-core.
"""

from typing import Any

from ansible._internal._datatag._tags import Origin


def command_line_names(task: Any) -> set[str]:
    """The names of the variables given with -e. A task sees only their values, merged with all others."""
    return set(task.get_variable_manager().extra_vars)


def variables_of(host: Any, task: Any) -> dict[str, Any]:
    """A callback is given no variables, and must know the secrets among them to keep them off the screen."""
    return dict(task.get_variable_manager().get_vars(task.get_play(), host, task, include_hostvars=False))


def source_file(value: object) -> str | None:
    """The file that a value was read from. Only that shows that it came from an encrypted file."""
    origin = Origin.get_tag(value)
    return str(origin.path) if origin and origin.path else None
