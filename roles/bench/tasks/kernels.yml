---
- name: Say what the reboots will end
  ansible.builtin.import_role:
    name: fsrig.testbed.fsrig
    tasks_from: losses

- name: Build the study's kernels
  fsrig.testbed.bench_kernels:
    allow_reboot: "{{ fsrig_allow_reboot }}"
    overridden: "{{ __bench_overridden }}"
    unbuilt: "{{ bench_unbuilt }}"
    known_boot: "{{ __bench_known_boot | default({}) }}"
    state_dir: "{{ fsrig_state_dir }}"
    cache_dir: "{{ fsrig_cache_dir }}"
    mirror: "{{ tools_debian_mirror }}"
  register: __bench_kernels

- name: Lock the host again, as the lock may expire during a build
  ansible.builtin.import_role:
    name: fsrig.testbed.fsrig
    tasks_from: hold

- name: Check that the boot loader can try each kernel
  fsrig.testbed.kernel:
    package: "{{ item.package }}"
    files: "{{ item.file }}"
    release: "{{ item.release }}"
    args: "{{ item.args }}"
    args_remove: "{{ item.args_remove }}"
    state_dir: "{{ fsrig_state_dir }}"
  loop: "{{ __bench_kernels.kernels.values() | rejectattr('failure', 'defined') }}"
  check_mode: true
  changed_when: false
