---
- name: Create the scenario's VM
  hosts: all
  gather_facts: false
  roles:
    - fsrig.testbed.vm
  tasks:
    - name: Add its address to the inventory
      ansible.builtin.copy:
        content: "{{ {'all': {'hosts': {inventory_hostname: __vm.variables}}} | to_nice_json }}"
        dest: "{{ molecule_ephemeral_directory }}/inventory/vm.json"
        mode: "0600"
      delegate_to: localhost
      become: false
      vars:
        ansible_connection: local
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
