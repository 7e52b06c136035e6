---
argument_specs:
  main:
    short_description: Make one region of each cxl target's cards
    description:
      - Linux forgets a region at every boot, so the role makes it again with the recorded order, granularity and size.
        That writes nothing to the cards. A region that the firmware or you made is used as it is.
      - The C(ndctl) role then gives a persistent region its namespace. A volatile region becomes a devdax device.
      - This role has been tested on QEMU's emulated cards, and has never run on a real one.
    examples: |
      - hosts: all
        become: true
        gather_facts: false
        vars:
          storage_targets: [{name: card, kind: cxl, serials: [0x1]}]
        roles:
          - fsrig.testbed.cxl
          - fsrig.testbed.ndctl
    options:
      storage_targets:
        description:
          - The host's targets. A C(cxl) target names its cards in C(serials), and several are interleaved.
          - Volatile cards need C(mode) set to C(devdax).
        type: raw
  teardown:
    short_description: Remove the regions that fsrig made, and its namespaces in them
    description:
      - Run it before the teardown of C(ndctl). After a reboot it first makes the region again, to reach the namespace.
    options:
      storage_erase:
        description: Consent tokens, as a refusal prints them, in a list or with commas.
        type: raw
