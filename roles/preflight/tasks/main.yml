---
- name: Check the host and its targets
  fsrig.testbed.preflight:
    targets: "{{ storage_targets | default([]) }}"
    erase: "{{ storage_erase | default([]) }}"
    filesystems: >-
      {{ dict(preflight_filesystems | zip(preflight_filesystems.values()
      | map('fsrig.testbed.recipe', filesystem_recipes | default({})) | map(attribute='recipe'))) }}
    keep: "{{ __storage_keep | default(preflight_filesystems is falsy) }}"
    recipes: "{{ __preflight_recipes | default({}) }}"
    fresh: "{{ filesystem_fresh | default(false) }}"
    persistent: "{{ filesystem_persistent | default(false) }}"
    dax: "{{ preflight_dax }}"
    space: "{{ preflight_space }}"
    results: "{{ preflight_results | expanduser | realpath if preflight_results else '' }}"
    cache_dir: "{{ fsrig_cache_dir | expanduser | realpath }}"
    prefix: "{{ fsrig_prefix }}"
    control_node: "{{ fsrig_host.control_node }}"
    mount_root: "{{ fsrig_mount_root }}"
    state_dir: "{{ fsrig_state_dir }}"
  register: __preflight_result

- name: Say what is to be erased or skipped
  ansible.builtin.debug:
    msg: "{{ __preflight_result.notes }}"
  when: __preflight_result.notes is truthy
