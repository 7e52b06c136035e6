---
- name: Set up the connection
  ansible.builtin.import_tasks: connection.yml

- name: Read the host's facts
  fsrig.testbed.host:

- name: Load the variables
  ansible.builtin.import_tasks: variables.yml
