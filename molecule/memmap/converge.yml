---
- name: Provision
  ansible.builtin.import_playbook: fsrig.testbed.provision
