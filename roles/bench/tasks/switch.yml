---
- name: Replace the last filesystem by a label, as the next kernel may not mount it
  fsrig.testbed.filesystem:
    state: labelled
    devices: "{{ storage_devices }}"
    state_dir: "{{ fsrig_state_dir }}"
  changed_when: false

- name: Boot the block's kernel
  ansible.builtin.include_role:
    name: fsrig.testbed.kernel
    rolespec_validate: false
  vars:
    __bench_kernel: "{{ __bench_kernels.kernels[__bench_next.kernel] }}"
    kernel_package: "{{ __bench_kernel.package }}"
    kernel_file: "{{ __bench_kernel.file }}"
    kernel_release: "{{ __bench_kernel.release }}"
    kernel_args: "{{ __bench_kernel.args }}"
    kernel_args_remove: "{{ __bench_kernel.args_remove }}"
    __kernel_keep: "{{ __bench_kernels.staged - 1 }}"
    __kernel_may_fall_back: true
    __kernel_takes_turns: "{{ kernel_kexec | default(false) | bool and __bench_kernels.kernels | length > 1 }}"

- name: Record the boot
  fsrig.testbed.bench_boot:
    block: "{{ __bench_next.block }}"
    facts: "{{ fsrig_host }}"
    console_log: "{{ bench_console_log }}"
  register: __bench_next
