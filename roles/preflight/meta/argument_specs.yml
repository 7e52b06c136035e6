---
argument_specs:
  main:
    short_description: List every problem before anything is changed
    description: >-
      Checks storage_targets, what each device holds (given storage_erase), space, memory, privileges and
      kernel support. It changes nothing, and fails with all the problems in one message.
    examples: |
      - hosts: all
        become: true
        gather_facts: false
        vars:
          storage_targets: [{name: scratch, kind: loop, size: 1g}]
          preflight_filesystems: {plain: {type: xfs}}
          preflight_space: 100m
        roles:
          - fsrig.testbed.preflight
    options:
      preflight_filesystems:
        description: >-
          The recipes that each target will be formatted with, by name. Each is as filesystem_recipe. Without any,
          fsrig's own filesystems are taken to stay, and the files on them need no token.
        type: dict
        default: {}
      preflight_dax:
        description: Whether at least one target must have DAX.
        type: bool
        default: false
      preflight_space:
        description: The room that is needed on each target, in bytes or as a size such as 20g.
        type: raw
        default: 0
      preflight_results:
        description: >-
          The folder on the control node in which results will be kept. It is refused if it lies on a target,
          where mkfs would erase it. The bench role gives the run's folder.
        type: str
        default: ""
