---
- name: Install ipmctl
  ansible.builtin.import_role:
    name: fsrig.testbed.fsrig
    tasks_from: packages
  vars:
    fsrig_needs: [ipmctl]

- name: Make the goals, now that ipmctl is there
  when: not ansible_check_mode
  ansible.builtin.include_tasks: goal.yml
