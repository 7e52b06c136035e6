---
provisioner:
  inventory:
    group_vars:
      all:
        vm_disks: 4
        vm_disk_size: 400m
        filesystem_persistent: true
        storage_targets:
          - name: array
            kind: raid
            level: 10
            chunk: 64k
            devices:
              - /dev/disk/by-id/virtio-spare0
              - /dev/disk/by-id/virtio-spare1
              - /dev/disk/by-id/virtio-spare2
              - /dev/disk/by-id/virtio-spare3
scenario:
  test_sequence:
    - destroy
    - create
    - check
    - converge
    - side_effect reboot.yml
    - idempotence
    - verify
    - side_effect bench.yml
    - side_effect
    - destroy
