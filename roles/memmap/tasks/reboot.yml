---
- name: Reboot
  ansible.builtin.import_role:
    name: fsrig.testbed.fsrig
    tasks_from: reboot
  vars:
    fsrig_reboot_reason: "{{ ((__memmap.erasures | default([]) if ansible_check_mode else []) + [__memmap.reason]) | join(' ') }}"

- name: Verify the new memory map
  fsrig.testbed.memmap:
    state: "{{ __memmap_state }}"
    targets: "{{ storage_targets | default([]) }}"
    only: "{{ __fsrig_to_remove }}"
    state_dir: "{{ fsrig_state_dir }}"
    rebooted_for: "{{ __memmap.pending }}"
  when: not ansible_check_mode
