---
argument_specs:
  main:
    short_description: Lay out the Optane modules on the targets' sockets
    description:
      - Makes a goal only where a socket's layout differs from what its targets ask, reboots once if
        C(fsrig_allow_reboot) is true, and verifies the result. Otherwise it stops and says what is pending.
      - Before it destroys a namespace, it asks ipmctl whether the goal is possible, and shows its warnings.
      - On a host with no Optane modules it installs and changes nothing.
      - This role has been tested against a stand-in for ipmctl, and has never run on real modules.
    examples: |
      - hosts: all
        become: true
        gather_facts: false
        vars:
          storage_targets: [{name: socket0, kind: pmem, socket: 0, interleaved: true}]
          fsrig_allow_reboot: true
        roles:
          - fsrig.testbed.ipmctl
    options:
      storage_targets:
        description:
          - The host's targets. A C(pmem) target with C(socket) asks for that socket's layout, through
            C(interleaved) (true by default) and C(memory_mode) (a percentage, 0 by default).
          - One with C(region) takes the layout as it is.
        type: raw
      storage_erase:
        description: Consent tokens, as a refusal prints them, in a list or with commas.
        type: raw
      ipmctl_retry:
        description: Make a goal and reboot once more, although the BIOS has ignored the same goal before.
        type: bool
        default: false
  teardown:
    short_description: Withdraw the goals that fsrig has left pending
    description:
      - A layout that the BIOS has applied stays.
    options: {}
