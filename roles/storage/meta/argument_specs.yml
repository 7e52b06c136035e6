---
argument_specs:
  main:
    short_description: Turn targets into block devices
    description:
      - Makes loop devices, ramdisks and md arrays, brings them back after a reboot, and waits for arrays to sync.
      - >-
        Sets the fact storage_devices, which maps each target's name to its name, kind, devices, device (the
        first), count (if it has several), size (of the smallest), zoned (if it is),
        numa_node, socket (of the modules behind pmem, else null), dax, emulated, backing, model, serial,
        geometry, persistence_domain and identity, which
        tells its storage from any other across reboots and is empty for a loop file or a ramdisk.
    examples: |
      - hosts: all
        become: true
        gather_facts: false
        vars:
          storage_targets: [{name: scratch, kind: loop, size: 1g}]
        roles:
          - fsrig.testbed.storage
        tasks:
          - ansible.builtin.debug:
              var: storage_devices.scratch.device
    options:
      storage_targets:
        description: >-
          The host's targets, as in docs/reference/targets.md. No other device is ever formatted.
        type: raw
        default: []
      storage_erase: &erase
        description: Consent tokens, as a refusal prints them. A list, or one text with commas.
        type: raw
        default: []
  teardown:
    short_description: Remove the loop files, ramdisks and arrays that fsrig made
    description: Only for the targets in `storage_targets`, or with `fsrig_teardown_all` for all in the host's records.
    options:
      storage_erase: *erase
