---
- name: Lay out the Optane modules
  when: "'pmem' in __ipmctl_kinds"
  ansible.builtin.include_tasks: provide.yml
