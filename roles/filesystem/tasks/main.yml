---
- name: Bring up the targets
  ansible.builtin.include_role:
    name: fsrig.testbed.storage
  when: storage_devices is undefined or __filesystem_devices_are_stale

- name: Install the filesystem's tools
  ansible.builtin.import_role:
    name: fsrig.testbed.fsrig
    tasks_from: packages
  vars:
    fsrig_needs: "{{ __filesystem_found.needs }}"

- name: Make the filesystem
  ansible.builtin.import_tasks: make.yml
  vars:
    __filesystem_recipe: "{{ (filesystem_recipe | fsrig.testbed.recipe(filesystem_recipes)).recipe }}"
    __filesystem_by_target: "{{ __filesystem_found.recipes }}"
    __filesystem_at_boot: "{{ filesystem_persistent }}"

- name: Note the mounts
  ansible.builtin.set_fact:
    filesystem_mounted: "{{ __filesystem_earlier | combine(__filesystem_result.mounted) }}"
    __filesystem_boot: "{{ fsrig_host.boot_id }}"

- name: Say that filesystem_recipe had no effect
  ansible.builtin.debug:
    msg: filesystem_recipe is not used, as each target names its own `filesystem` in storage_targets.
  when: __filesystem_found.is_overridden

- name: Say what would be erased, or was left out
  ansible.builtin.debug:
    msg: "{{ __filesystem_result.notes }}"
  when: __filesystem_result.notes is truthy
