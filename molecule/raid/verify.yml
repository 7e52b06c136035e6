---
- name: Verify
  hosts: all
  gather_facts: false
  tasks:
    - name: Ask the kernel for the array's state, and XFS for its geometry
      ansible.builtin.shell: |
        set -eux
        device=$(findmnt -no SOURCE -t xfs /mnt/fsrig/array)
        cd "/sys/block/${device##*/}/md"
        test "$(cat level) $(cat raid_disks) $(cat chunk_size)" = "raid10 4 65536"
        test "$(cat sync_action) $(cat resync_start) $(cat degraded)" = "idle none 0"
        xfs_info /mnt/fsrig/array > /root/geometry
        grep -E 'sunit=16 +swidth=32' /root/geometry
      changed_when: false
