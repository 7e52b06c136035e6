---
# The fact itself may come from a cache. The distribution's variables never do.
- name: Get to know the host
  ansible.builtin.include_tasks: read.yml
  when: __fsrig_distribution is undefined or ansible_facts.fsrig_host is undefined
