---
- name: Reboot, after which the array must be assembled and mounted without fsrig
  hosts: all
  gather_facts: false
  tasks:
    - name: Reboot
      ansible.builtin.reboot:
