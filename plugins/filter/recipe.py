DOCUMENTATION = """
name: recipe
short_description: Look up a filesystem recipe by its name
description: A mapping stays as it is. A faulty recipe needs no package, and the module says what is wrong.
positional: overrides
options:
  _input: {description: The variable filesystem_recipe., type: raw, required: true}
  overrides: {description: The variable filesystem_recipes., type: raw}
author: The fsrig developers (!UNKNOWN)
"""

EXAMPLES = """
- name: Use the filter
  ansible.builtin.debug:
    msg: "{{ 'xfs-dax' | fsrig.testbed.recipe }}"
"""

RETURN = """
_value: {description: "The C(recipe) for the modules, and its C(needs) for C(packages).", type: dict}
"""

from ..plugin_utils.study.named_recipes import look_up


class FilterModule:
    def filters(self) -> dict[str, object]:
        return {"recipe": look_up}
