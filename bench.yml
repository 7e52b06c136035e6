---
- name: Run a study
  ansible.builtin.import_playbook: playbooks/bench.yml
