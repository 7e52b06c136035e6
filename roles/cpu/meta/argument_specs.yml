---
argument_specs:
  main:
    short_description: Pin work to a target's NUMA node, tune the CPUs and put them back
    description: >-
      Sets the fact `cpu_settings`: the `pinned` CPUs of each target in `storage_devices`, one thread of each
      core of its modules' socket or else of its node; the `others` that a study's `cpus` may choose; and
      the `tuning`.
      In a run, the runner applies the tuning for each block and puts it
      back afterwards. The control node is never retuned.
    examples: |
      - hosts: all
        become: true
        gather_facts: false
        vars:
          storage_targets: [{name: scratch, kind: loop, size: 1g}]
          cpu_governor: performance
        roles:
          - fsrig.testbed.storage
          - fsrig.testbed.cpu
        tasks:
          - ansible.builtin.debug:
              var: cpu_settings.pinned.scratch
    options:
      cpu_state:
        description: "`tuned` applies the settings, `planned` only works them out, and `restored` puts all back."
        type: str
        choices: [tuned, planned, restored]
        default: tuned
      cpu_list:
        description: >-
          The CPUs for a workload's `local`, `all` and `all-threads`, such as `0-3,8`. With it, fsrig accepts a pmem
          region on another socket's NUMA node.
        type: raw
        default: ""
      cpu_governor:
        description: The cpufreq governor, where the host has one. Empty leaves it alone.
        type: str
        default: performance
      cpu_turbo:
        description: Turns turbo on or off. Left alone by default.
        type: bool
      cpu_smt:
        description: Turns sibling threads on or off. Left alone by default.
        type: bool
