---
- name: Verify
  hosts: all
  gather_facts: false
  tasks:
    - name: Check the mounts and the files
      ansible.builtin.shell: |
        set -eux
        findmnt --types xfs --options dax=always,noatime /mnt/fsrig/socket0
        findmnt --types ext4 --options dax=always /mnt/fsrig/socket1
        test "$(wc -l < /root/sums)" = 6
        sha256sum --check /root/sums
      changed_when: false

    - name: Ask for another filesystem on socket 1
      block:
        - name: Try without a token
          ansible.builtin.include_role: &other_filesystem
            name: fsrig.testbed.filesystem
          vars: &xfs
            storage_targets: [{name: socket1, kind: pmem, socket: 1, filesystem: xfs-dax}]
      rescue:
        - name: Take the token from the refusal
          ansible.builtin.set_fact:
            storage_erase: "{{ ansible_failed_result.msg | regex_findall('file1.0.0.*(erase-[0-9a-f]+)') }}"

    - name: Check that it was refused
      ansible.builtin.assert:
        that: storage_erase | length == 1
        quiet: true

    - name: Try with the token
      ansible.builtin.include_role: *other_filesystem
      vars: *xfs

    - name: Check that systemd mounts the new filesystem, and that the boot does not depend on it
      ansible.builtin.shell: |
        set -eux
        findmnt --types xfs /mnt/fsrig/socket1
        umount /mnt/fsrig/socket1
        systemctl start mnt-fsrig-socket1.mount
        findmnt --types xfs --options dax=always /mnt/fsrig/socket1
        case "$(systemctl show --property Requires,After local-fs.target)" in *fsrig*) exit 1 ;; esac
      changed_when: false
