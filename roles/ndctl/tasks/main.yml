---
- name: Provide the namespaces
  when: "'pmem' in __ndctl_kinds or 'memmap' in __ndctl_kinds"
  ansible.builtin.include_tasks: provide.yml
