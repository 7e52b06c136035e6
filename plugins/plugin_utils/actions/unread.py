"""group_vars and host_vars that set fsrig's variables from a folder where Ansible does not look.

Ansible looks beside the inventory and beside the playbook. An installed playbook is not in that folder,
also when a playbook there imports it. In a checkout, playbooks/ has links to the two top-level folders.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader

from ...module_utils.errors import FsrigError
from . import typos


def require_none(
    variables: Mapping[str, Any], playbooks: Sequence[str], overridden: set[str], loader: DataLoader
) -> None:
    """`overridden` are the names given with -e, which no file could set."""
    sources = [Path(it) for it in variables["ansible_inventory_sources"] if Path(it).exists()]
    inventories = [path if path.is_dir() else path.parent for path in sources]
    nearby = [Path.cwd(), *(Path(it).absolute().parent for it in playbooks if Path(it).is_file())]
    nearby += [folder.parent for folder in inventories if folder.name in ("inventory", "inventories")]
    names = {"group_vars": ["all", *variables["group_names"]], "host_vars": [variables["inventory_hostname"]]}
    # By name, the last file wins, as in Ansible.
    found: dict[str, tuple[object, str]] = {}
    for kind, owners in names.items():
        read = {(folder / kind).resolve() for folder in (*inventories, Path(variables["playbook_dir"]))}
        for folder in dict.fromkeys((folder / kind).resolve() for folder in nearby):
            if folder not in read and folder.is_dir():
                found |= dict(_values(folder, owners, loader))
    # A value that is in force all the same, as through a copy or vars_files, is not lost.
    lost = {name: file for name, (value, file) in found.items() if variables.get(name) != value}
    for name in sorted(lost.keys() & typos.settings() - overridden) if lost else ():
        place = f"into {inventories[0]}" if inventories else "beside an inventory file that you name with -i"
        raise FsrigError(
            f"{lost[name]} sets {name}, but Ansible does not read that folder for this playbook. Nothing was "
            f"changed. Move group_vars and host_vars {place}."
        )


def _values(folder: Path, owners: list[str], loader: DataLoader) -> Iterator[tuple[str, tuple[object, str]]]:
    for file in (file for owner in owners for file in loader.find_vars_files(str(folder), owner)):
        # It may be another project's, or encrypted with a password that was not given.
        with contextlib.suppress(AnsibleError):
            content = loader.load_from_file(file)
            yield from (
                (name, (content[name], file)) for name in (content if isinstance(content, dict) else ())
            )
