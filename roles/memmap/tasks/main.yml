---
- name: Reserve DRAM in the boot loader
  fsrig.testbed.memmap:
    targets: "{{ storage_targets }}"
    state_dir: "{{ fsrig_state_dir }}"
    control_node: "{{ fsrig_host.control_node }}"
  register: __memmap
  when: "'memmap' in __memmap_kinds"

- name: Bring the reservation into effect
  ansible.builtin.include_tasks: reboot.yml
  vars:
    __memmap_state: present
  when: __memmap.reason | default('') != ''
