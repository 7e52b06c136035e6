---
- name: Verify
  hosts: all
  gather_facts: false
  tasks:
    - name: Ask the tools for both mounts and the geometry
      ansible.builtin.shell: |
        set -eux
        test "$(findmnt -no SOURCE -t xfs /mnt/fsrig/whole)" = "$(realpath /dev/disk/by-id/virtio-spare0)"
        test "$(findmnt -no SOURCE -t xfs /mnt/fsrig/part)" = "$(realpath /dev/disk/by-id/virtio-spare1-part1)"
        xfs_info /mnt/fsrig/whole > /root/geometry
        grep -E 'sunit=16 +swidth=80' /root/geometry
      changed_when: false
