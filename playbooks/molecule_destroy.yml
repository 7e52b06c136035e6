---
# For a molecule scenario's destroy.yml: import_playbook: fsrig.testbed.molecule_destroy
- name: Remove the scenario's VMs, with their disks
  hosts: all
  gather_facts: false
  become: false
  vars:
    # Not the role's default, which is the lab's own VM.
    vm_name: >-
      {{ hostvars[inventory_hostname].vm_name
      | default('molecule-' ~ ((molecule_ephemeral_directory ~ inventory_hostname) | hash('sha1'))[:12]) }}
  roles:
    - role: fsrig.testbed.vm
      vm_state: absent
