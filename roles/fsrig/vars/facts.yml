---
# Ansible's own top-level variables for facts are deprecated from 2.20, and can be turned off.
# Unlike copies made with set_fact, these follow the facts as they change.
fsrig_host: "{{ ansible_facts.fsrig_host }}"
cpu_settings: "{{ ansible_facts.cpu_settings }}"  # noqa: var-naming[no-role-prefix]
tools_installed: "{{ ansible_facts.tools_installed }}"  # noqa: var-naming[no-role-prefix]
