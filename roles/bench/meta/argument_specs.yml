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
          A shipped study's name, or the path of a study file. A run's folder, `study.json` or archive runs
          that study again, at the run's scale unless `-e` gives another.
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
        description: Wall time to stay within, such as `8h`. A higher one lets a run go on.
        type: raw
        default: ""
      bench_run:
        description: >-
          The run's name; by default the date, time, a random part and the study. An existing run is resumed, and its failed
          samples are taken again. A finished one without failures is left as it is unless it gets more rounds or time.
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
          A rerun stops before its first sample if the host's software differs from the original's, and prints
          the commands that would remove the difference.
        type: bool
        default: false
      bench_disturbed:
        description: >-
          When other processes or the hypervisor disturb a sample, flag it and retake it once, only flag it, or
          ignore that and do not look.
        type: str
        choices: [retake, flag, ignore]
        default: retake
      bench_cpuset:
        description: >-
          Keeps other processes off the samples' cores, on a host that has cores to spare and is not the
          control node.
        type: bool
        default: true
      bench_unbuilt:
        description: >-
          When one of the study's kernels does not build, stop before anything is measured, or count its samples
          as failed and go on.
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
          A shell command that runs on the control node when the `bench` playbook or `fsrig bisect` ends or stops, with
          the summary on its input. It gets `$FSRIG_STATUS`, `$FSRIG_RUN`, `$FSRIG_FOLDER` and `$FSRIG_VERDICTS`, and is
          never stored or printed.
        type: str
        default: ""
      bench_console_log:
        description: >-
          A file on the control node to which the host's console is logged. After a crash, the crash
          log is looked for there, then in pstore and the journal. The lab's VM sets it by itself.
        type: str
