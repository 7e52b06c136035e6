"""The inventory that discovery writes, and reading a host from any inventory."""

import itertools
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import jinja2
import yaml

from ...module_utils.errors import FsrigError
from ...module_utils.records import Environment
from ...module_utils.targets.discovery import FREE
from ...module_utils.targets.inventory import check, parse
from ...module_utils.words import suggest
from ..terminal.screen import one_line
from .host import LOOP, Host, Record, environment, likeliest, size_of

_TEMPLATE = Path(__file__).resolve().parents[3] / "templates/inventory.yml.j2"


class _Dumper(yaml.SafeDumper):
    """Writes text so that Ansible never takes it for a template."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        tag = "!unsafe" if re.search(r"\{[{%#]", text) else "tag:yaml.org,2002:str"
        return self.represent_scalar(tag, text, style=None if text.isprintable() else '"')


_Dumper.add_representer(str, _Dumper.represent_text)


def _flow(value: object) -> str:
    """Any value as YAML, on one line."""
    in_a_list = yaml.dump([value], Dumper=_Dumper, default_flow_style=True, sort_keys=False, width=2**30)
    return in_a_list.strip()[1:-1]


def render(hosts: list[Host]) -> str:
    templates = jinja2.Environment(
        trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    templates.filters |= {"flow": _flow, "comment": one_line, "size": size_of}
    return templates.from_string(_TEMPLATE.read_text()).render(hosts=hosts, loop_file=LOOP, free=FREE)


def write(wanted: Path, text: str) -> Path:
    """Under the first name that is not taken: discovered.yml, discovered-2.yml and so on."""
    if wanted.suffix not in ("", ".yml", ".yaml"):
        raise FsrigError(f"Ansible would not read {wanted} as YAML. Give discover_inventory a name in .yml.")
    if wanted.is_dir():
        raise FsrigError(f"{wanted} is a folder. Give discover_inventory the name of a file.")
    names = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
    path = next(path for path in itertools.chain([wanted], names) if not os.path.lexists(path))
    try:
        with path.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except OSError as error:
        raise FsrigError(
            f"{path} cannot be written: {error.strerror}. Name another file with -e discover_inventory=FILE."
        ) from None
    return path


def read(path: str, name: str | None) -> tuple[str, dict[str, Any]]:
    """The name and the variables of the host to plan for."""
    listed = _host_variables(path).items()
    hosts = {host: found for host, found in listed if found.keys() & {"fsrig_discovered", "storage_targets"}}
    if not hosts:
        raise FsrigError(
            f"{path} has no host with storage_targets. Add them, or let the playbook discover do so."
        )
    if name is None and len(hosts) > 1:
        raise FsrigError(f"{path} has several hosts. Name one with --limit: {', '.join(hosts)}.")
    if (name := name or next(iter(hosts))) not in hosts:
        raise FsrigError(f'{path} has no host "{name}" with storage_targets. {suggest(name, hosts)}')
    return name, hosts[name]


def targets_of(variables: dict[str, Any]) -> list[Any]:
    given = variables.get("storage_targets")
    if "{{" in str(given) and check(given)[1]:
        raise FsrigError(
            "storage_targets has a template, which only a playbook can fill in. Plan without -i."
        )
    return parse(given)


def discovered(variables: dict[str, Any], dax: bool) -> tuple[Environment, list[str]]:
    """A discovered host, and a note if it has no target. `dax` is whether the study needs DAX."""
    record: Record = variables["fsrig_discovered"]
    try:
        if not (targets := targets_of(variables)) and (assumed := likeliest(record, dax)):
            note = f'No target is uncommented in the inventory, so this is for "{assumed["name"]}".'
            return environment(record, [assumed]), [note]
        return environment(record, targets), []
    except (AttributeError, KeyError, TypeError):
        raise FsrigError("fsrig_discovered is damaged. Discover the host again.") from None


def _host_variables(path: str) -> dict[str, dict[str, Any]]:
    """As Ansible reads them, so also after the user has made groups or group_vars."""
    if not Path(path).exists():
        raise FsrigError(f"{path} does not exist. Give an inventory's file or folder.")
    done = subprocess.run(
        [sys.executable, "-m", "ansible", "inventory", "--list", f"--inventory={path}"],
        env={**os.environ, "LC_ALL": "C.UTF-8"}
        | {"ANSIBLE_INVENTORY_UNPARSED_FAILED": "true", "ANSIBLE_VERBOSITY": "0"},
        input="",
        capture_output=True,
        encoding="utf-8",
    )
    if done.returncode:
        raise FsrigError(f"Ansible cannot read {path}:\n{done.stderr.strip()}")
    listed = json.loads(done.stdout, object_hook=lambda found: found.get("__ansible_unsafe", found))
    return dict(listed["_meta"]["hostvars"])
