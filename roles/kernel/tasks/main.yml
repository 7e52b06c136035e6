---
- name: Boot the kernel asked for, or leave that of an earlier run
  ansible.builtin.include_tasks: boot.yml
  when: __kernel_asked != [] or 'fsrig.kernel=' in fsrig_host.cmdline
