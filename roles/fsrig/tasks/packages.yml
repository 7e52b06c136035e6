---
- name: Install what is missing
  ansible.builtin.include_tasks: install.yml
  when: __fsrig_missing | length > 0
