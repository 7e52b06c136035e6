from __future__ import annotations

DOCUMENTATION = """
module: packages
short_description: Keep the list of the packages that fsrig has installed
description: Installs and removes nothing.
author: The fsrig developers (!UNKNOWN)
options:
  add: {description: Names to add to the list., type: list, elements: str, default: []}
  installed: {description: The names to which the list is cut down., type: list, elements: str}
  state_dir: {description: Where fsrig keeps its records., type: path, required: true}
"""

EXAMPLES = """
- name: Note a package before it is installed
  fsrig.testbed.packages:
    add: [xfsprogs]
    state_dir: /var/lib/fsrig
"""

RETURN = """
names: {description: The list., type: list, elements: str, returned: success}
"""

from pathlib import Path

from ..module_utils import journal
from ..module_utils.entry import Arguments, Result, serve

ARGUMENTS = {
    "add": {"type": "list", "elements": "str", "default": []},
    "installed": {"type": "list", "elements": "str"},
    "state_dir": {"type": "path", "required": True},
}


def work(params: Arguments, check_mode: bool) -> Result:
    path = Path(params["state_dir"]) / "packages.json"
    known = journal.read(path, {"names": []})["names"]
    names = sorted({*known, *params["add"]})
    if params["installed"] is not None:
        names = [name for name in names if name in params["installed"]]
    if names != known and not check_mode:
        journal.write(path, {"names": names}) if names else path.unlink()
    return {"changed": False, "names": names}


if __name__ == "__main__":
    serve(ARGUMENTS, work)
