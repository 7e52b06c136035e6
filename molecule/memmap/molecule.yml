---
provisioner:
  inventory:
    group_vars:
      all:
        vm_disks: 0
        fsrig_allow_reboot: true
        storage_targets:
          - {name: first, kind: memmap, size: 640m}
          - {name: second, kind: memmap, size: 640m, node: 1}
scenario:
  test_sequence: [destroy, create, prepare, check, converge, idempotence, verify, side_effect, destroy]
