---
- name: Take fsrig's reservations out of the boot loader
  fsrig.testbed.memmap:
    state: absent
    only: "{{ __fsrig_to_remove }}"
    state_dir: "{{ fsrig_state_dir }}"
    erase: "{{ storage_erase | default([]) }}"
  register: __memmap

- name: Give the DRAM back
  ansible.builtin.include_tasks: reboot.yml
  vars:
    __memmap_state: absent
  when: __memmap.reason != ''
