"""Find the steps that the tags choose, and check that Ansible reads the user's variables."""

from pathlib import Path

from ansible import context

from ..plugin_utils.actions import internals, tags, unread
from ..plugin_utils.actions.base import Action, Arguments, Result, Variables

_ROOT = Path(__file__).resolve().parents[2]


def _is_ours(playbook: str) -> bool:
    path = Path(playbook).resolve()
    return (
        playbook.startswith("fsrig.testbed.")
        or path == _ROOT / "bench.yml"
        or path.parent == _ROOT / "playbooks"
    )


class ActionModule(Action):
    writes_run = False

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        steps, playbooks = arguments["steps"], context.CLIARGS.get("args", ())
        run, skip = set(variables["ansible_run_tags"]), set(variables["ansible_skip_tags"])
        # The task's own tags include those that an import_playbook has put on the whole playbook.
        chosen = tags.chosen(steps, set(self._task.tags), run, skip, arguments["needs_all"])
        if all(map(_is_ours, playbooks)):
            tags.require_known(steps, chosen, run | skip)
        if chosen:
            unread.require_none(variables, playbooks, internals.command_line_names(self._task), self._loader)
        return {"steps": chosen, "left_out": [step for step in steps if step not in chosen]}
