"""The inventory that discovery writes, and reading a host back from it."""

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
from ...module_utils.targets.inventory import parse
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


def read(path: str, name: str | None, dax: bool) -> tuple[Environment, str]:
    """A host with its chosen targets, and a note if none is chosen. `dax` is whether the study needs it."""
    hosts = {host: found for host, found in _host_variables(path).items() if "fsrig_discovered" in found}
    if not hosts:
        raise FsrigError(f"{path} has no host with fsrig_discovered. Have playbooks/discover.yml write one.")
    if name is None and len(hosts) > 1:
        raise FsrigError(f"{path} has several hosts. Name one with --limit: {', '.join(hosts)}.")
    if (name := name or next(iter(hosts))) not in hosts:
        raise FsrigError(f'{path} has no discovered host "{name}". {suggest(name, hosts)}')
    try:
        record: Record = hosts[name]["fsrig_discovered"]
        targets: list[Any] = parse(hosts[name].get("storage_targets"))
        note = ""
        if not targets and (assumed := likeliest(record, dax)):
            targets = [assumed]
            note = f'No target is uncommented in {path}, so this is for "{assumed["name"]}".'
        found = environment(record, targets)
        if dax and not any(target["dax"] for target in found["targets"].values()):
            raise FsrigError("the study needs DAX, which no target has. Add a pmem or memmap target.")
    except (AttributeError, KeyError, TypeError):
        raise FsrigError(f"{name}: fsrig_discovered in {path} is damaged. Discover the host again.") from None
    except FsrigError as error:
        raise FsrigError(f"{name}: {error}") from None
    return found, note


def _host_variables(path: str) -> dict[str, dict[str, Any]]:
    """As Ansible reads them, so also after the user has made groups or group_vars."""
    if not Path(path).exists():
        raise FsrigError(f"{path} does not exist. Give the inventory that playbooks/discover.yml wrote.")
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
