---
- name: Remove the scenario's VM
  hosts: all
  gather_facts: false
  roles:
    - role: fsrig.testbed.vm
      vm_state: absent
