DOCUMENTATION = """
name: target_recipes
short_description: Look up the filesystem recipe of each target
description: A target's key C(filesystem) takes precedence. A faulty target is left out.
positional: recipe, overrides, chosen
options:
  _input: {description: The variable storage_targets., type: raw, required: true}
  recipe: {description: The variable filesystem_recipe., type: raw, required: true}
  overrides: {description: The variable filesystem_recipes., type: raw}
  chosen: {description: The variable filesystem_target., type: raw}
author: The fsrig developers (!UNKNOWN)
"""

EXAMPLES = """
- name: Use the filter
  ansible.builtin.debug:
    msg: "{{ storage_targets | fsrig.testbed.target_recipes('xfs') }}"
"""

RETURN = """
_value:
  description: The C(recipes) by target, the packages' C(needs), and whether O(recipe) C(is_overridden).
  type: dict
"""

from ..plugin_utils.study.named_recipes import for_targets


class FilterModule:
    def filters(self) -> dict[str, object]:
        return {"target_recipes": for_targets}
