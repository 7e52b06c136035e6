---
argument_specs:
  main:
    short_description: Run a study's rounds of blocks through the detached runner
    description: >-
      Locks the host, provisions it and measures. `playbooks/bench.yml` shows how to put it together with
      `results`. An empty value means the default.
    examples: |
      - hosts: all
        become: true
        gather_facts: false
        vars:
          storage_targets: [{name: scratch, kind: loop, size: 1g}]
          bench_study: study.yml
          bench_rounds: 2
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
    options:
      bench_study:
        description: >-
          A shipped study's name, or the path of a study file. A run's folder, `study.json` or archive repeats
          that run.
        type: raw
        default: pmem-fio
      bench_scale:
        description: "`smoke` proves that it runs, `quick` is sized to the host, and `published` is exact."
        type: raw
        default: quick
      bench_only:
        description: Keeps part of the matrix. A mapping, or text such as `bs=4k,8k;workload=writes`.
        type: raw
        default: ""
      bench_rounds:
        description: A fixed number of rounds. By default the study's, else until its claims are decided, or 6 without claims.
        type: raw
        default: ""
      bench_budget:
        description: Wall time to stay within, such as `8h`. Raise it to extend a run.
        type: raw
        default: ""
      bench_run:
        description: >-
          The run's name; by default the date, time, a random part and the study. An existing run is resumed.
        type: raw
        default: ""
      bench_results:
        description: Where runs are kept, from the current folder.
        type: raw
        default: results
      bench_seed:
        description: Seeds the order of filesystems and points. By default it is drawn, and recorded.
        type: raw
        default: ""
      bench_monitors:
        description: Monitors, such as `perf`, to watch each sample in a second, untimed pass.
        type: raw
        default: []
      bench_noise:
        description: A filesystem of the study to compare with itself, as a noise check.
        type: raw
        default: ""
      bench_pool:
        description: The hosts are alike, share the rounds, and give one verdict.
        type: raw
        default: false
      bench_anonymous:
        description: Reports only the study, the numbers and listed facts of the machine.
        type: bool
        default: false
      bench_same:
        description: >-
          Stops a rerun if the host's software differs from the original's.
        type: bool
        default: false
      bench_disturbed:
        description: >-
          What to do with a sample that other processes or the hypervisor disturbed.
        type: str
        choices: [retake, flag, ignore]
        default: retake
      bench_cpuset:
        description: >-
          Keeps other processes off the samples' cores, where the host allows it.
        type: bool
        default: true
      bench_unbuilt:
        description: >-
          What to do if a study's kernel does not build. With `skip`, its samples count as failed.
        type: str
        choices: [stop, skip]
        default: stop
      bench_max_failures:
        description: The run stops after this many failed samples in a row.
        type: int
        default: 5
      bench_poll_interval:
        description: The time between fetches while a block runs. The end of a block is noticed at once.
        type: raw
        default: 15
      bench_notify_command:
        description: >-
          A shell command to run on the control node when a run ends. See docs/how-to/long-runs.md.
        type: str
        default: ""
      bench_console_log:
        description: >-
          A file on the control node to which the host's console is logged. After a crash, the crash
          log is looked for there, then in pstore and the journal. The lab's VM sets it by itself.
        type: str
