---
- name: Look for what a reboot would end
  fsrig.testbed.reboot_losses:
    targets: "{{ storage_targets | default([]) }}"
    erase: "{{ storage_erase | default([]) }}"
    mount_root: "{{ fsrig_mount_root }}"
    state_dir: "{{ fsrig_state_dir }}"
  register: __fsrig_losses

- name: List the mounts and logins that a reboot ends
  ansible.builtin.debug:
    msg: "{{ __fsrig_losses.notes }}"
  when: __fsrig_losses.notes is truthy
