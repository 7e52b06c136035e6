---
# For a molecule scenario's create.yml: import_playbook: fsrig.testbed.molecule_create
- name: Create a VM for each of the scenario's hosts
  hosts: all
  gather_facts: false
  become: false
  vars:
    # Not the role's default, which is the lab's own VM.
    vm_name: >-
      {{ hostvars[inventory_hostname].vm_name
      | default('molecule-' ~ ((molecule_ephemeral_directory ~ inventory_hostname) | hash('sha1'))[:12]) }}
  roles:
    - fsrig.testbed.vm
  tasks:
    - name: Add its address to the scenario's inventory
      ansible.builtin.copy:
        content: "{{ {'all': {'hosts': {inventory_hostname: __vm.variables}}} | to_nice_json }}"
        dest: "{{ molecule_ephemeral_directory }}/inventory/vm-{{ inventory_hostname }}.json"
        mode: "0600"
      delegate_to: localhost
      vars:
        ansible_become: false
        ansible_connection: local
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
