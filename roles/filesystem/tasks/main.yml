---
- name: Provide the targets and the filesystem's tools
  ansible.builtin.include_tasks: provide.yml
  vars:
    fsrig_needs: "{{ filesystem_recipe | fsrig.testbed.recipe_needs }}"
  when: __filesystem_lacks_devices or __fsrig_missing != []

- name: Make and mount the filesystem
  fsrig.testbed.filesystem:
    devices: "{{ storage_devices }}"
    target: "{{ filesystem_target | string }}"
    recipe: "{{ filesystem_recipe }}"
    fresh: "{{ filesystem_fresh }}"
    skip_unsupported: "{{ filesystem_skip_unsupported }}"
    claim_others: "{{ filesystem_claim_others }}"
    erase: "{{ storage_erase | default([]) }}"
    mount_root: "{{ fsrig_mount_root }}"
    state_dir: "{{ fsrig_state_dir }}"
  register: __filesystem_result

- name: Note the mounts
  ansible.builtin.set_fact:
    filesystem_mounted: "{{ __filesystem_result.mounted }}"

- name: Say what would be erased, or was left out
  ansible.builtin.debug:
    msg: "{{ __filesystem_result.notes }}"
  when: __filesystem_result.notes != []
