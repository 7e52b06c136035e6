---
# The article's machine, from inventory/optane.yml: built, used by hand, rebooted, kept, and torn down.
provisioner:
  inventory:
    group_vars:
      all:
        vm_nvdimm_size: 640m
        vm_disks: 0
        vm_cores: 1
scenario:
  test_sequence:
    - destroy
    - create
    - prepare
    - converge
    - side_effect
    - idempotence
    - verify
    - side_effect teardown.yml
    - destroy
