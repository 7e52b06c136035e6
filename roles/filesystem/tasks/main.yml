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
    __filesystem_recipe: "{{ __filesystem_found.recipe }}"

- name: Note the mounts
  ansible.builtin.set_fact:
    filesystem_mounted: "{{ __filesystem_result.mounted }}"

- name: Say what would be erased, or was left out
  ansible.builtin.debug:
    msg: "{{ __filesystem_result.notes }}"
  when: __filesystem_result.notes is truthy
