"""Show what the hosts have, and write an inventory for them."""

import shlex
from pathlib import Path

from ansible import context

from ..module_utils.words import truth
from ..plugin_utils.actions import typos
from ..plugin_utils.actions.base import Action, Arguments, Result, Variables, plain
from ..plugin_utils.discovery import inventory, overview
from ..plugin_utils.discovery.host import Host

# How a host was reached, each with its option of ansible-playbook. Passwords are never written down.
_REACH = {
    "ansible_host": "",
    "ansible_port": "",
    "ansible_user": "remote_user",
    "ansible_connection": "connection",
    "ansible_become_method": "become_method",
    "ansible_ssh_private_key_file": "private_key_file",
    "ansible_private_key_file": "",
    "ansible_ssh_args": "",
    "ansible_ssh_common_args": "ssh_common_args",
    "ansible_ssh_extra_args": "ssh_extra_args",
    "ansible_ssh_timeout": "",
    "ansible_python_interpreter": "",
}
_USUAL = {"connection": "ssh", "become_method": "sudo"}
_FOLDERS = ("fsrig_state_dir", "fsrig_mount_root", "fsrig_prefix")


def _settings(given: Variables) -> dict[str, object]:
    """What the new inventory needs to find the host, and fsrig's records on it."""
    if truth(given.get("vm_managed")):
        # The playbooks start such a VM, and find its address.
        names = sorted(name for name in typos.settings() if name.startswith("vm_"))
        return {name: plain(given[name]) for name in (*names, *_FOLDERS) if name in given}
    typed = {name: plain(context.CLIARGS.get(option)) for name, option in _REACH.items()}
    found = {name: value for name, value in typed.items() if value and value != _USUAL.get(_REACH[name])}
    return found | {name: plain(given[name]) for name in (*_REACH, *_FOLDERS) if name in given}


class ActionModule(Action):
    writes_run = False

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        names = [str(name) for name in variables["ansible_play_hosts"]]
        hosts = [
            Host(
                name,
                plain(given["ansible_facts"]["fsrig_host"]),
                plain(given["__discover_found"]),
                _settings(given),
            )
            for name in names
            for given in [variables["hostvars"][name]]
        ]
        for host in hosts:
            self.say(overview.describe(host, overview.width()) + "\n\n")
        if self._task.check_mode:
            self.say("No inventory is written with --check.")
            return {}
        wanted = Path(arguments["inventory"])
        path = inventory.write(wanted, inventory.render(hosts))
        if path != wanted:
            self.say(f"{wanted} already exists, and was left as it is.")
        file = shlex.quote(str(path))
        self.say(
            f"Wrote {path}. Nothing on {'the hosts' if hosts[1:] else names[0]} was changed.\n"
            "Uncomment each target that fsrig may format. Then, with a study from above:\n\n"
            f"    fsrig plan STUDY -i {file}{' --limit HOST' * (len(hosts) > 1)}\n"
            f"    ansible-playbook fsrig.testbed.bench -i {file} -e bench_study=STUDY"
        )
        return {"changed": True, "path": str(path)}
