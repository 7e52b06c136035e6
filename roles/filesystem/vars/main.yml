---
# They were noted for other targets or another boot, or else come from a fact cache.
__filesystem_devices_are_stale: >-
  {{ storage_targets | default([]) is truthy and __storage_devices_of != [storage_targets, fsrig_host.boot_id]
  if __storage_devices_of is defined else 'storage_devices' in ansible_facts }}
__filesystem_found: >-
  {{ storage_targets | default([])
  | fsrig.testbed.target_recipes(filesystem_recipe, filesystem_recipes, filesystem_target) }}
# What is noted from another boot, or comes from a fact cache, may no longer be mounted.
__filesystem_earlier: "{{ filesystem_mounted if __filesystem_boot | default('') == fsrig_host.boot_id else {} }}"
