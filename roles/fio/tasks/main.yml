---
- name: Deploy fio
  ansible.builtin.import_role:
    name: fsrig.testbed.tools
    tasks_from: deploy
  vars:
    __tools_names: ["{{ 'fio-libpmem' if fio_needs_libpmem | bool else 'fio' }}"]
