---
- name: Withdraw the goals that fsrig has left pending
  fsrig.testbed.pmem_goal:
    state: absent
    only: "{{ __fsrig_to_remove }}"
    state_dir: "{{ fsrig_state_dir }}"
