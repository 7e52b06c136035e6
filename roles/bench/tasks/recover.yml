---
- name: Hold the host again
  ansible.builtin.import_role:
    name: fsrig.testbed.fsrig
    tasks_from: hold

- name: Get ready to measure again
  ansible.builtin.import_tasks: prepare.yml
