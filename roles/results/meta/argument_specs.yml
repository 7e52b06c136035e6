---
argument_specs:
  main:
    short_description: Fetch samples as they are taken, and write the report
    description: >-
      Follows a block that the `bench` role has left running, through lost connections and crashes, and takes
      its settings from that role. The entry point `report` writes the report, and fails unless everything
      was measured. Either way it sets the fact `bench_outcome`, and gives it to `set_stats`: the run's `name` and `path`,
      whether it is `complete`, its `problems`, and the `summary` and `claims` of `claims.json`.
    examples: |
      - hosts: all
        become: true
        gather_facts: false
        vars:
          storage_targets: [{name: scratch, kind: loop, size: 1g}]
          bench_study: study.yml
          bench_anonymous: true
        tasks:
          - block:
              - ansible.builtin.import_role:
                  name: fsrig.testbed.bench
            always:
              - ansible.builtin.import_role:
                  name: fsrig.testbed.fsrig
                  tasks_from: release
          - ansible.builtin.import_role:
              name: fsrig.testbed.results
              tasks_from: report
    options: {}
