---
- name: Copy the kernel's files
  ansible.builtin.import_tasks: copy.yml

- name: Make the kernel the next boot
  fsrig.testbed.kernel: &request
    package: "{{ kernel_package }}"
    files: "{{ __kernel_files }}"
    release: "{{ kernel_release }}"
    args: "{{ kernel_args }}"
    args_remove: "{{ kernel_args_remove }}"
    state_dir: "{{ fsrig_state_dir }}"
    control_node: "{{ fsrig_host.control_node }}"
    may_reboot: "{{ fsrig_allow_reboot }}"
    keep: "{{ __kernel_keep | default(0) }}"
    kexec: "{{ kernel_kexec }}"
    takes_turns: "{{ __kernel_takes_turns | default(false) }}"
  register: __kernel

- name: Reboot
  ansible.builtin.import_role:
    name: fsrig.testbed.fsrig
    tasks_from: reboot
  vars:
    fsrig_reboot_reason: "{{ __kernel.reason }}"
    __fsrig_by_kexec: "{{ __kernel.kexec | default(false) }}"
  when: __kernel.reason != ''

- name: Verify what is running
  fsrig.testbed.kernel:
    <<: *request
    rebooted: true
    may_fall_back: "{{ __kernel_may_fall_back | default(false) }}"
    fresh: "{{ __kernel.fresh }}"
  when: __kernel.reason != '' and not ansible_check_mode
