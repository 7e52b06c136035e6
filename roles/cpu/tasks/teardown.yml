---
- name: Put the CPUs back as they were
  fsrig.testbed.cpu:
    state: restored
    state_dir: "{{ fsrig_state_dir }}"
