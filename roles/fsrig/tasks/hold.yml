---
- name: Set up the connection
  ansible.builtin.import_tasks: connection.yml

- name: Lock the host and read its facts
  fsrig.testbed.host:
    hold: taken
    state_dir: "{{ fsrig_state_dir }}"
    timeout: "{{ fsrig_hold_timeout }}"

- name: Load the variables
  ansible.builtin.import_tasks: variables.yml
