---
# Two targets: a whole disk with a hardware array's geometry, and a partition beside somebody's data.
provisioner:
  inventory:
    group_vars:
      all:
        vm_disks: 2
        storage_targets:
          - {name: whole, kind: disk, device: /dev/disk/by-id/virtio-spare0, chunk: 64k, data_disks: 5}
          - {name: part, kind: disk, device: /dev/disk/by-id/virtio-spare1-part1}
scenario:
  test_sequence: [destroy, create, prepare, check, converge, idempotence, verify, side_effect, destroy]
