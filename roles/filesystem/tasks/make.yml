---
- name: Make and mount the filesystem
  fsrig.testbed.filesystem:
    devices: "{{ storage_devices }}"
    target: "{{ filesystem_target | string }}"
    recipe: "{{ __filesystem_recipe }}"
    recipes: "{{ __filesystem_by_target | default({}) }}"
    persistent: "{{ __filesystem_at_boot | default(false) }}"
    fresh: "{{ filesystem_fresh }}"
    skip_unsupported: "{{ filesystem_skip_unsupported }}"
    claim_others: "{{ filesystem_claim_others }}"
    provided: "{{ __filesystem_provided | default({}) }}"
    erase: "{{ storage_erase | default([]) }}"
    mount_root: "{{ fsrig_mount_root }}"
    state_dir: "{{ fsrig_state_dir }}"
  register: __filesystem_result
