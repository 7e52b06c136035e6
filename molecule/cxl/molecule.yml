---
# The real cxl and ndctl, on two emulated cards. The first is the target, and the second holds a stranger's filesystem.
provisioner:
  inventory:
    group_vars:
      all:
        vm_cxl_cards: 2
        vm_nvdimm_size: 128m
        vm_disks: 0
        # Emulated CPUs take turns, so fewer boot sooner.
        vm_cores: 1
        storage_targets:
          - {name: card, kind: cxl, serials: [0x1]}
        filesystem_recipe: ext4-dax
scenario:
  test_sequence:
    - destroy
    - create
    - prepare
    - side_effect
    - check
    - converge
    - idempotence
    - verify
    - side_effect reboot.yml
    - side_effect teardown.yml
    - destroy
