"""From what a role needs to the package names of the host's distribution."""

DOCUMENTATION = """
name: packages
short_description: The packages that meet some needs on a host
description: Looks the needs up in the fsrig role's vars file for the distribution.
positional: host, overrides, distribution
options:
  _input: {description: "Needs, such as xfs or fio-build.", type: list, required: true}
  host: {description: The fact fsrig_host., type: dict, required: true}
  overrides: {description: The variable fsrig_packages., type: raw, required: true}
  distribution: {description: The vars file as the role has loaded it., type: dict, required: true}
author: The fsrig developers (!UNKNOWN)
"""

EXAMPLES = """
- name: Use the filter
  ansible.builtin.debug:
    msg: "{{ ['xfs', 'perf'] | fsrig.testbed.packages(fsrig_host, {}, __fsrig_distribution) }}"
"""

RETURN = """
_value: {description: "The package names, sorted.", type: list, elements: str}
"""

from ..plugin_utils.builds.packages import packages


class FilterModule:
    def filters(self) -> dict[str, object]:
        return {"packages": packages}
