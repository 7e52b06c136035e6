---
# They were noted for other targets or another boot, or else come from a fact cache.
__filesystem_devices_are_stale: >-
  {{ storage_targets | default([]) is truthy and __storage_devices_of != [storage_targets, fsrig_host.boot_id]
  if __storage_devices_of is defined else 'storage_devices' in ansible_facts }}
__filesystem_found: "{{ filesystem_recipe | fsrig.testbed.recipe(filesystem_recipes) }}"
