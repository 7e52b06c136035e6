---
- name: Remove fsrig's loop files and arrays
  fsrig.testbed.storage:
    state: absent
    only: "{{ __fsrig_to_remove }}"
    erase: "{{ storage_erase }}"
    state_dir: "{{ fsrig_state_dir }}"
  register: __storage_result

- name: Name the targets that this inventory does not list
  ansible.builtin.debug:
    msg: "{{ __storage_result.notes }}"
  when: __storage_result.notes is truthy

- name: Say what would be removed
  ansible.builtin.debug:
    msg: "{{ __storage_result.actions }}"
  when: ansible_check_mode and __storage_result is changed

- name: Forget the targets' devices
  ansible.builtin.set_fact:
    storage_devices: {}
    __storage_devices_of: []
  when: not ansible_check_mode
