"""The kinds of a host's targets, to leave out the roles that have nothing to do."""

DOCUMENTATION = """
name: kinds
short_description: The kinds among some storage targets
description: Takes the targets as the user typed them.
options:
  _input: {description: The variable storage_targets., type: raw, required: true}
  strict: {description: Fails on a faulty target in place of leaving it out., type: bool, default: true}
  having: {description: Only of the targets that have this key., type: str, default: kind}
author: The fsrig developers (!UNKNOWN)
"""

EXAMPLES = """
- name: Use the filter
  ansible.builtin.debug:
    msg: "{{ 'raid' in storage_targets | fsrig.testbed.kinds }}"
"""

RETURN = """
_value: {description: "The kinds, sorted.", type: list, elements: str}
"""

from ..module_utils.targets.inventory import check, parse


def kinds(targets: object, strict: bool = True, having: str = "kind") -> list[str]:
    found = parse(targets) if strict else check(targets)[0]
    return sorted({target["kind"] for target in found if having in target})


class FilterModule:
    def filters(self) -> dict[str, object]:
        return {"kinds": kinds}
