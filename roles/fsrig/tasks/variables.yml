---
- name: Load the distribution's package names
  ansible.builtin.include_vars:
    file: "{{ role_path }}/vars/{{ 'Ubuntu' if __fsrig_os.id == 'ubuntu' else __fsrig_os.family }}.yml"
    name: __fsrig_distribution

- name: Give the facts their own names
  ansible.builtin.include_vars: "{{ role_path }}/vars/facts.yml"
