---
__filesystem_name: "{{ filesystem_recipe.type | default(filesystem_recipe) | default('xfs', true) }}"
__filesystem_type: "{{ __filesystem_name | lower | trim | regex_replace('-dax$') }}"
