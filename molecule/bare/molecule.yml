---
provisioner:
  inventory:
    group_vars:
      all:
        vm_release: trixie
        vm_bare: true
        vm_user: lab
        vm_disks: 2
        storage_targets:
          - {name: socket0, kind: pmem, socket: 0}
          - name: array
            kind: raid
            level: 0
            devices: [/dev/disk/by-id/virtio-spare0, /dev/disk/by-id/virtio-spare1]
scenario:
  test_sequence: [destroy, create, prepare, check, converge, idempotence, verify, side_effect, destroy]
