---
- name: Withdraw the goals that fsrig has left pending
  fsrig.testbed.pmem_goal:
    state: absent
    state_dir: "{{ fsrig_state_dir }}"
