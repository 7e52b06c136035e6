---
- name: Give the host a memmap of the user's own, where fsrig would put its first
  hosts: all
  gather_facts: false
  tasks:
    - name: Add it to the boot loader
      ansible.builtin.shell: >-
        echo 'GRUB_CMDLINE_LINUX_DEFAULT="memmap=128M!4G"' >>/etc/default/grub && update-grub
      changed_when: true

    - name: Run the role in check mode
      ansible.builtin.include_role:
        name: fsrig.testbed.memmap
        apply: {check_mode: true}

    - name: Look for what check mode left
      ansible.builtin.shell: grep -rl 'memmap=640M' /boot/grub/grub.cfg /etc/default; ls /var/lib/fsrig; true
      register: left
      changed_when: false
      failed_when: left.stdout != '' or __memmap is not changed
