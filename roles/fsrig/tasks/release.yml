---
- name: Unlock the host
  fsrig.testbed.host:
    hold: released
    state_dir: "{{ fsrig_state_dir }}"
  when: __fsrig_distribution is defined and not ansible_check_mode
