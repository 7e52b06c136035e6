---
# The published setup on two emulated NVDIMMs: socket 0 without labels, as QEMU delivers it, and socket 1 with.
provisioner:
  inventory:
    group_vars:
      all:
        vm_labels: false
        vm_nvdimm_size: 576m
        vm_disks: 0
        storage_targets:
          - {name: socket0, kind: pmem, socket: 0}
          - {name: socket1, kind: pmem, socket: 1, map: dev}
scenario:
  test_sequence: [destroy, create, prepare, check, converge, idempotence, verify, destroy]
