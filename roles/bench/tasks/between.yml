---
- name: Leave when all is measured
  ansible.builtin.meta: end_role
  when: __bench_next.finished

- name: Hold the host again, as standing by for a pool may outlast the hold
  ansible.builtin.include_role:
    name: fsrig.testbed.fsrig
    tasks_from: hold
  when: __bench_next.waited is defined

- name: Change to the block's kernel
  ansible.builtin.include_tasks: switch.yml
  when: __bench_next.kernel is defined
