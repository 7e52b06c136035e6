---
- name: Give the host a memmap of the user's own, where fsrig would put its first
  hosts: all
  gather_facts: false
  tasks:
    - name: Add it to the boot loader
      ansible.builtin.shell: >-
        echo 'GRUB_CMDLINE_LINUX_DEFAULT="memmap=128M!4G"' >>/etc/default/grub && update-grub
      changed_when: true
