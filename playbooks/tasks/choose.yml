---
- name: Check the tags, and where the variables are
  fsrig.testbed.check_playbook:
    steps: "{{ __fsrig_steps }}"
    needs_all: "{{ __fsrig_needs_all | default('') }}"
  register: __fsrig_chosen

- name: Leave the host alone if the tags are those of another playbook
  ansible.builtin.meta: end_host
  when: __fsrig_chosen.steps == []
