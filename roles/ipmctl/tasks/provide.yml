---
- name: Make the goals
  ansible.builtin.import_tasks: goal.yml

- name: Install ipmctl and make the goals
  when: __ipmctl_result.needs_tool
  ansible.builtin.include_tasks: install.yml

- name: Have the BIOS apply the goals
  when: __ipmctl_result.pending | length > 0
  ansible.builtin.include_tasks: apply.yml
