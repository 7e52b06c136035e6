---
- name: Read which fio is wanted
  ansible.builtin.import_role:
    name: fsrig.testbed.fio
    tasks_from: settings

- name: Deploy the tools
  ansible.builtin.import_tasks: deploy.yml
  vars:
    __tools_names: "{{ tools_wanted }}"
