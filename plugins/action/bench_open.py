"""Check the study, and name or find the run."""

import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any, cast

from ansible import constants

from ..module_utils.errors import FsrigError
from ..plugin_utils.actions import internals, vaulted
from ..plugin_utils.actions.base import Action, Arguments, Result, Variables, pack, plain
from ..plugin_utils.plan.needs import study_needs
from ..plugin_utils.redaction import KNOWN, PLACEHOLDER, PREFIX, placeholder
from ..plugin_utils.runs import given, opening, playbook_id, rerun
from ..plugin_utils.runs.batches import Batches
from ..plugin_utils.runs.run import Run
from ..plugin_utils.study import named_recipes
from ..plugin_utils.terminal import user_commands


def resume_command(argv: list[str], name: str) -> str:
    setting = f"bench_run={name}"
    if shlex.quote(name) != name:
        # Ansible splits key=value pairs at spaces, and takes braces for a template.
        setting = "{bench_run: !unsafe '" + name.replace("'", "''") + "'}"
    words = ["ansible-playbook", *argv[1:], *([] if setting in argv else ["-e", setting])]
    secrets = KNOWN.with_names()
    secrets.learn(words)
    hidden = []
    for word in words:
        # No rule can find the password in a command, so the whole argument is hidden.
        named = [it for it in user_commands.VARIABLES if it in word]
        hidden.append(placeholder(f"{named[0]}_argument".partition("_")[2]) if named else secrets.hide(word))
    return " ".join(map(_quoted, hidden))


def _quoted(word: str) -> str:
    """In place of a secret, the shell takes an environment variable, and stops if that is not set."""
    parts = PLACEHOLDER.split(word)
    parts[::2] = [shlex.quote(part) if part or not word else "" for part in parts[::2]]
    parts[1::2] = [f'"${{{PREFIX}{label}:?}}"' for label in parts[1::2]]
    return "".join(parts)


class ActionModule(Action):
    def act(self, arguments: Arguments, variables: Variables) -> Result:
        hosts = [str(host) for host in variables["ansible_play_hosts"]]
        vaulted.learn(variables, self._templar)
        self.check_variables(hosts)
        names = ["filesystem_recipes", *(f"bench_{name}" for name in arguments)]
        self._require_agreement(hosts, names, variables["hostvars"])
        named_recipes.table(arguments["recipes"])
        # Ansible removes this folder when the playbook ends.
        staging = Path(tempfile.mkdtemp(dir=constants.DEFAULT_LOCAL_TMP))
        is_default = "bench_scale" not in internals.command_line_names(self._task)
        play = [arguments, variables["ansible_play_name"], list(variables["ansible_play_hosts_all"])]
        batches = Batches(staging.parent, play, [str(host) for host in variables["ansible_play_batch"]])
        arguments |= {"run": batches.run_to_join() or arguments["run"]}
        run = opening.open_run({**arguments, "scale_is_default": is_default}, hosts, staging)
        batches.note(run.request.name)
        inherited = self._inherit(run, str(arguments["study"]), variables)
        opened = {
            "inherited": inherited,
            **pack(run),
            "staging": str(staging),
            "playbook": playbook_id.playbook(),
            "needs": study_needs(run.study),
            "finished": [host for host in hosts if opening.is_finished(run, host)],
            "running": [host for host in hosts if run.host(host).open_block],
            "resume": resume_command(sys.argv, run.request.name),
        }
        self.say(
            f"Run {run.request.name}: {run.study.title} ({run.request.scale} scale, seed {run.request.seed})"
        )
        if run.request.rerun_of:
            self.say(rerun.describe(run.request))
            for sentence in dict.fromkeys(filter(None, map(given.describe, inherited.values()))):
                self.say(sentence)
        return {"ansible_facts": {"bench_opened": opened}}

    def _inherit(self, run: Run, study: str, variables: Variables) -> dict[str, given.Inherited]:
        """What each host takes from the original's host of its name, or else from the original's first."""
        with rerun.earlier_run(study) as earlier:
            originals = earlier.hosts if earlier else {}
            if not originals:
                return {}
            names = [
                name for name in ("tarball", "sha256", "git_url", "patches") if f"fio_{name}" in variables
            ]
            own = {name: plain(self._templar.template(variables[f"fio_{name}"])) for name in names}
            tools = cast(list[str], study_needs(run.study)["tools"])
            uses_fio = {"fio", "fio-libpmem"} & {*tools} and "fio" not in run.study.programs
            typed = internals.command_line_names(self._task)
            chosen = {it: it if it in originals else next(iter(originals)) for it in run.request.hosts}
            found = {}
            for name in set(chosen.values()):
                folder = Path(tempfile.mkdtemp(dir=constants.DEFAULT_LOCAL_TMP))
                found[name] = given.inherit(originals[name], folder, own if uses_fio else None, typed)
        return {host: found[name] for host, name in chosen.items()}

    def _require_agreement(self, hosts: list[str], names: list[str], hostvars: Any) -> None:
        first = hostvars[hosts[0]] if hosts[1:] else {}
        for host in hosts[1:]:
            other = hostvars[host]
            for name in names:
                if first.get(name) != other.get(name):
                    raise FsrigError(
                        f"{name} differs between {hosts[0]} and {host}, but a run has one value for all its "
                        "hosts. Set it for all of them, or run them apart with --limit."
                    )
