---
argument_specs:
  main:
    short_description: Settings and facts that all roles share
    description: >-
      Every role depends on this one. It sets the fact `fsrig_host`. Its other entry points are `hold` and
      `release`, which lock and unlock the host, and `packages`, `drivers` and `reboot`.
    examples: |
      - hosts: all
        become: true
        gather_facts: false
        tasks:
          - ansible.builtin.import_role:
              name: fsrig.testbed.fsrig
              tasks_from: hold
          - block:
              - ansible.builtin.import_role:
                  name: fsrig.testbed.fsrig
                  tasks_from: packages
                vars:
                  fsrig_needs: [xfs]
            always:
              - ansible.builtin.import_role:
                  name: fsrig.testbed.fsrig
                  tasks_from: release
    options:
      fsrig_allow_reboot:
        description: Lets goals, memmap and kernel changes reboot the host. The control node is never rebooted.
        type: bool
        default: false
      fsrig_reboot_timeout:
        description: Seconds to wait for a host that reboots, has crashed or does not answer.
        type: int
        default: 1800
      fsrig_power_command:
        description: >-
          A shell command on the control node that power-cycles a silent host. See docs/how-to/long-runs.md.
        type: str
        default: ""
      fsrig_power_cycles:
        description: The most power cycles of one host in one playbook.
        type: int
        default: 5
      fsrig_state_dir:
        description: Where the host keeps fsrig's records, journal and unfetched results. It must not be on a target.
        type: path
        default: /var/lib/fsrig
      fsrig_mount_root:
        description: Each target is mounted on a folder of its name below this.
        type: path
        default: /mnt/fsrig
      fsrig_prefix:
        description: Where fio and the other tools are put on the host.
        type: path
        default: /opt/fsrig
      fsrig_cache_dir:
        description: Where the control node keeps downloads, builds and VM images. By default `~/.cache/fsrig`.
        type: path
      fsrig_hold_timeout:
        description: Seconds after its last sign of life at which a run's lock on the host expires.
        type: int
        default: 600
      fsrig_teardown_all:
        description: Has teardown remove every target in the host's records, and not only those in `storage_targets`.
        type: bool
        default: false
      fsrig_needs:
        description: For `packages`, the keys of the distribution's vars file to install.
        type: list
        elements: str
        default: []
      fsrig_packages:
        description: >-
          Package names to use in place of the distribution's, by need, such as `{perf: [my-perf], ipmctl: []}`.
          The needs are the keys in `roles/fsrig/vars/Debian.yml`, and an empty list installs nothing.
        type: raw
      fsrig_own_variables:
        description: Variables of your own that are spelled nearly like fsrig's, and are not to be taken for typos.
        type: list
        elements: str
        default: []
