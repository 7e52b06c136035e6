---
- name: Prepare
  hosts: all
  gather_facts: false
  tasks:
    - name: Split the second disk, and fill its second partition
      ansible.builtin.shell: |
        set -eu
        disk=/dev/disk/by-id/virtio-spare1
        sfdisk --quiet "$disk" <<END
        ,400M
        ,16M
        END
        udevadm settle
        mkfs.ext4 -q -L theirs "$disk-part2"
        cksum "$disk-part2" > /root/theirs.cksum
      changed_when: true
