from __future__ import annotations

DOCUMENTATION = """
module: software
short_description: Read the versions of packages, programs and their libraries
description:
  - The host's side of M(fsrig.testbed.bench_plan). It changes nothing.
author: The fsrig developers (!UNKNOWN)
options:
  state_dir: {description: Where fsrig keeps its records on the host., type: path}
  family: {description: "V(Debian), V(RedHat) or V(other).", type: str, required: true}
  packages: {description: Packages by the distribution's names., type: list, elements: str, default: []}
  programs: {description: Words. Those that name no program are ignored., type: str, default: ''}
"""

EXAMPLES = """
- name: Read the versions behind mkfs.xfs
  fsrig.testbed.software:
    family: Debian
    programs: mkfs.xfs
"""

RETURN = """
versions: {description: "The version of each package, by its name.", type: dict, returned: success}
"""

from ..module_utils.entry import Arguments, Result, serve
from ..module_utils.linux import software

ARGUMENTS = {
    "family": {"type": "str", "required": True},
    "packages": {"type": "list", "elements": "str", "default": []},
    "programs": {"type": "str", "default": ""},
    "state_dir": {"type": "path"},
}


def work(params: Arguments, check_mode: bool) -> Result:
    found = software.versions(params["family"], params["packages"], params["programs"].split())
    return {"changed": False, "versions": found}


if __name__ == "__main__":
    serve(ARGUMENTS, work)
