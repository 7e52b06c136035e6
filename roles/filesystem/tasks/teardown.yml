---
- name: Unmount fsrig's filesystems
  fsrig.testbed.filesystem:
    state: absent
    only: "{{ __fsrig_to_remove }}"
    keep: "{{ __filesystem_keep | default(false) }}"
    erase: "{{ storage_erase | default([]) }}"
    state_dir: "{{ fsrig_state_dir }}"
  register: __filesystem_result

- name: Say what was left in place
  ansible.builtin.debug:
    msg: "{{ __filesystem_result.notes }}"
  when: __filesystem_result.notes | default([]) is truthy

- name: Say what would be unmounted
  ansible.builtin.debug:
    msg: "{{ __filesystem_result.actions }}"
  when: ansible_check_mode and __filesystem_result is changed

- name: Forget the mounts
  ansible.builtin.set_fact:
    filesystem_mounted: {}
  when: not ansible_check_mode
