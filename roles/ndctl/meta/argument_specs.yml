---
argument_specs:
  main:
    short_description: Make each pmem, cxl or memmap target's region one namespace
    description:
      - A namespace that already fills its region as asked is kept. Any other is replaced, if the safety rule
        lets it be erased. A region keeps its labels, or stays without.
    examples: |
      - hosts: all
        become: true
        gather_facts: false
        vars:
          storage_targets: [{name: socket0, kind: pmem, socket: 0, map: dev}]
        roles:
          - fsrig.testbed.ndctl
    options:
      storage_targets:
        description:
          - The host's targets. A C(pmem) target has C(socket) or C(region). With C(socket), C(module) chooses
            among several regions.
          - C(mode) is C(fsdax) (the default) for filesystems, or C(devdax) for a device that is only mapped.
          - C(map) is C(mem) (the default) to keep the page map in DRAM, at 16 GiB for each TiB, or C(dev) to keep
            it on the device.
        type: raw
      storage_erase: &erase
        description: Consent tokens, as a refusal prints them, in a list or with commas.
        type: raw
  teardown:
    short_description: Remove the namespaces that fsrig made
    description:
      - A region without labels goes back to one raw namespace, which is zeroed if it has 16 GiB or less.
    options:
      storage_erase: *erase
