---
- name: Install the real ipmctl only for Optane, and go on when it finds no modules
  hosts: all
  gather_facts: false
  tasks:
    - name: Remove the stand-in
      ansible.builtin.file:
        path: /usr/local/sbin/ipmctl
        state: absent

    - name: Run on QEMU's NVDIMMs
      ansible.builtin.include_role:
        name: fsrig.testbed.ipmctl

    - name: Check that nothing was installed, and have one module pose as Optane
      ansible.builtin.shell: |
        set -eu
        test ! -e /usr/bin/ipmctl
        echo 0x8089 > /run/vendor
        mount --bind /run/vendor /sys/bus/nd/devices/nmem0/nfit/vendor
      changed_when: true

    - name: Run again
      ansible.builtin.include_role:
        name: fsrig.testbed.ipmctl

    - name: Check that ipmctl was installed, and end the pretence
      ansible.builtin.shell: |
        set -eu
        test -x /usr/bin/ipmctl
        umount /sys/bus/nd/devices/nmem0/nfit/vendor
      changed_when: true

    - name: Check that ipmctl was asked
      ansible.builtin.assert:
        that: __ipmctl_result.notes[0] is search('ipmctl finds none')
        quiet: true
