---
- name: Check the host and its targets
  fsrig.testbed.preflight:
    targets: "{{ storage_targets | default([]) }}"
    erase: "{{ storage_erase | default([]) }}"
    filesystems: "{{ dict(preflight_filesystems | zip(__preflight_stacks | map(attribute='recipe'))) }}"
    packages: >-
      {{ dict(__preflight_needs | zip(__preflight_needs | batch(1)
      | map('fsrig.testbed.packages', fsrig_host, fsrig_packages, __fsrig_distribution))) }}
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
  vars:
    __preflight_stacks: >-
      {{ preflight_filesystems.values() | map('fsrig.testbed.recipe', filesystem_recipes | default({})) }}
    __preflight_needs: "{{ __preflight_stacks | map(attribute='needs') | flatten | unique }}"
  register: __preflight_result

- name: Say what is to be erased or skipped
  ansible.builtin.debug:
    msg: "{{ __preflight_result.notes }}"
  when: __preflight_result.notes is truthy
