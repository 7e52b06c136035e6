---
- name: Remove fsrig's boot entry and kernels
  fsrig.testbed.kernel:
    state: absent
    state_dir: "{{ fsrig_state_dir }}"
  register: __kernel

- name: Return to the host's own kernel
  when: __kernel.reason != ''
  block:
    - name: Reboot
      ansible.builtin.import_role:
        name: fsrig.testbed.fsrig
        tasks_from: reboot
      vars:
        fsrig_reboot_reason: "{{ __kernel.reason }}"

    - name: Remove the kernel that was running
      fsrig.testbed.kernel:
        state: absent
        state_dir: "{{ fsrig_state_dir }}"
        rebooted: true
      when: not ansible_check_mode

- name: Remove the copies of kernel files
  ansible.builtin.file:
    path: "{{ __kernel_folder }}"
    state: absent
  when: __kernel.changed or __kernel_sources != []
