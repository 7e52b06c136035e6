---
- name: Verify
  hosts: all
  gather_facts: false
  tasks:
    - name: Read the mounts
      ansible.builtin.command: cat /proc/mounts
      register: mounts
      changed_when: false

    - name: Expect what only ndctl, mdadm and mkfs.xfs could have made
      ansible.builtin.assert:
        that:
          - mounts.stdout is search('/dev/pmem\S+ /mnt/fsrig/socket0 xfs \S*dax=always')
          - mounts.stdout is search('/dev/md\S+ /mnt/fsrig/array xfs ')
