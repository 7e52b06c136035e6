---
- name: Reboot
  ansible.builtin.import_role:
    name: fsrig.testbed.fsrig
    tasks_from: reboot
  vars:
    fsrig_reboot_reason: "{{ __ipmctl_result.pending }}"

# Without `retry`, a goal that was not applied is an error, so there is never a second reboot.
- name: Verify the layout
  when: not ansible_check_mode
  fsrig.testbed.pmem_goal:
    targets: "{{ storage_targets }}"
    state_dir: "{{ fsrig_state_dir }}"
