---
- name: Provision
  ansible.builtin.import_playbook: ../../playbooks/provision.yml

- name: Check that check mode made no region
  hosts: all
  gather_facts: false
  tasks:
    - name: List the regions
      ansible.builtin.command: find /sys/bus/cxl/devices /var/lib/fsrig/cxl -name 'region*' -o -name '*.json'
      register: found
      check_mode: false
      changed_when: false
      failed_when: found.stdout != '' or found.rc != 0
      when: ansible_check_mode
