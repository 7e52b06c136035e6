---
title: What I/O schedulers and interfaces cost on fast drives
question: How many reads a second do Linux's I/O schedulers cost on NVMe drives?
x-manual: >-
  The claims are about CPU cost, so they need drives that are faster than the CPUs that read them. The published scale takes a target
  of seven drives. Give it `precondition: written`, or every block first writes the drives in full. The other scales use one drive,
  which ten threads may saturate: `null_blk` avoids that. Polled completions need `nvme.poll_queues` on the kernel's command line.

source:
  title: "Performance Characterization of Modern Storage Stacks: POSIX I/O, libaio, SPDK, and io_uring"
  authors: [Zebin Ren, Animesh Trivedi]
  publisher: CHEOPS
  date: "2023-05-08"
  doi: 10.1145/3578353.3589545
  url: https://github.com/ZebinRen/Performance-Characterization-Storage-Stacks
  hardware:
    storage: seven Intel Optane NVMe SSDs
  statistic: single

guesses:
  - >-
    We could open only the paper's abstract. The settings are from the scripts of its artifact, and the figures are from the example
    results on the artifact's branch `refactor`. The paper's own figures may differ.
  - The abstract puts the schedulers' cost at up to 50%. In the example results, bfq costs 67% with ten threads. We follow the results.
  - The artifact does not name its kernel, or the number of poll queues.
  - Ten threads count as scaling if they reach 85% of ten times the rate of one.
  - A published ratio counts as reproduced within about 10% either way.

deviations:
  - SPDK is not measured, and the schedulers are measured with io_uring alone, at four of the artifact's twenty thread counts.
  - The artifact writes its drives ten times beforehand. fsrig writes them once for each block, or twice for each run with `precondition`.
  - The artifact confines N threads to N CPUs. Here each thread has one of the target's cores to itself.
  - fsrig sets the scheduler of each drive, and puts it back after the sample. The artifact has fio set it.
  - The interfaces are measured with the scheduler `none`, which the artifact leaves at its default for NVMe.

filesystems:
  one-drive: {type: none}
  drives: {type: none, count: 7}

x-job: &job {rw: randread, bs: 4k, direct: true, norandommap: true, thread: true, ramp_time: 20, runtime: 120}
x-shallow: &shallow
  tool: fio
  filesystems: [one-drive]
  host: {queue: {scheduler: none}}

workloads:
  schedulers:
    tool: fio
    filesystems: [drives]
    matrix: {scheduler: [none, kyber, mq-deadline, bfq], numjobs: [1, 2, 5, 10]}
    per_core: numjobs
    host: {queue: {scheduler: $scheduler}}
    options: {<<: *job, ioengine: io_uring, iodepth: 128, cpus_allowed: "${FSRIG_CPUS}", cpus_allowed_policy: split}
  interfaces:
    <<: *shallow
    matrix: {ioengine: [psync, libaio, io_uring]}
    options: *job
  polled-completion:
    <<: *shallow
    matrix: {hipri: [false, true]}
    options: {<<: *job, ioengine: io_uring}
  polled-submission:
    <<: *shallow
    matrix: {sqthread_poll: [false, true]}
    options: {<<: *job, ioengine: io_uring}

scales:
  published: {rounds: 6}
  quick:
    filesystems: {drives: {count: 1}}
    workloads:
      schedulers:
        matrix: {numjobs: [1, 10]}
        options: &quick {size: {of: target, times: 0.5, min: 16m, max: 4g}, ramp_time: 1, runtime: 4}
      interfaces: {options: *quick}
      polled-completion: {options: *quick}
      polled-submission: {options: *quick}
  smoke:
    rounds: 1
    filesystems: {drives: {count: 1}}
    workloads:
      schedulers:
        matrix: {numjobs: [1, 10]}
        options: &smoke {size: 16m, ramp_time: null, runtime: 500ms}
      interfaces: {options: *smoke}
      polled-completion: {options: *smoke}
      polled-submission: {options: *smoke}

figures:
  - title: Random 4 KiB reads at a depth of 128, by scheduler
    workload: schedulers
    metric: iops
    x: numjobs
    series: scheduler
    published:
      - {scheduler: none, numjobs: 1, iops: 314000}
      - {scheduler: kyber, numjobs: 1, iops: 262000}
      - {scheduler: mq-deadline, numjobs: 1, iops: 277000}
      - {scheduler: bfq, numjobs: 1, iops: 199000}
      - {scheduler: none, numjobs: 10, iops: 3004000}
      - {scheduler: kyber, numjobs: 10, iops: 2476000}
      - {scheduler: mq-deadline, numjobs: 10, iops: 2033000}
      - {scheduler: bfq, numjobs: 10, iops: 996000}
  - title: One read at a time, by interface
    workload: interfaces
    metric: iops
    x: ioengine
    published:
      - {ioengine: psync, iops: 94600}
      - {ioengine: libaio, iops: 81100}
      - {ioengine: io_uring, iops: 81300}
  - title: io_uring, polling for completions
    workload: polled-completion
    metric: iops
    x: hipri
    published: [{hipri: false, iops: 81300}, {hipri: true, iops: 112900}]
  - title: io_uring, with a thread that polls for submissions
    workload: polled-submission
    metric: iops
    x: sqthread_poll
    published: [{sqthread_poll: false, iops: 81300}, {sqthread_poll: true, iops: 108600}]

x-scheduled: &scheduled {workload: schedulers, metric: iops}
x-ten: &ten {<<: *scheduled, needs: {cores: 10}}

claims:
  schedulers-cost:
    <<: *scheduled
    says: One thread reads more slowly under each scheduler than under none.
    where: {numjobs: 1}
    compare: {scheduler: [others, none]}
    expect: worse
    published: 199 to 277 against 314 thousand IOPS
  bfq-costs-most:
    <<: *scheduled
    says: With one thread, bfq is the slowest.
    where: {numjobs: 1}
    compare: {scheduler: [bfq, others]}
    expect: worse
    published: 199 against 262 thousand IOPS or more
  none-and-kyber-scale:
    <<: *ten
    says: With no scheduler or with kyber, ten threads read nearly ten times as fast as one.
    where: {scheduler: [none, kyber]}
    each: scheduler
    compare: {numjobs: [10, 1]}
    expect: {scaling: [0.85, null]}
    published: 9.6 and 9.5 times
  locks-limit-scaling:
    <<: *ten
    says: With mq-deadline or bfq, ten threads fall well short of that.
    where: {scheduler: [mq-deadline, bfq]}
    each: scheduler
    compare: {numjobs: [10, 1]}
    expect: {scaling: [null, 0.85]}
    published: 7.3 and 5.0 times
  async-alike:
    says: With one read at a time, io_uring is as fast as libaio.
    workload: interfaces
    metric: iops
    compare: {ioengine: [io_uring, libaio]}
    expect: same
    published: 81.3 against 81.1 thousand IOPS
  psync-slightly-ahead:
    says: With one read at a time, psync is slightly faster than either.
    workload: interfaces
    metric: iops
    compare: {ioengine: [psync, others]}
    expect: slightly-better
    published: 94.6 against about 81 thousand IOPS
  polled-completion-gains:
    says: Polling for completions makes io_uring faster.
    workload: polled-completion
    metric: iops
    compare: {hipri: [true, false]}
    expect: better
    published: 112.9 against 81.3 thousand IOPS
  polled-submission-gains:
    says: A thread that polls for submissions makes io_uring faster.
    workload: polled-submission
    metric: iops
    compare: {sqthread_poll: [true, false]}
    expect: better
    published: 108.6 against 81.3 thousand IOPS
    needs: {cores: 2}
  # At the published size.
  bfq-costs-by:
    <<: *scheduled
    says: With one thread, bfq reaches about 0.63 times the rate of none.
    where: {numjobs: 1}
    compare: {scheduler: [bfq, none]}
    expect: {ratio: [0.57, 0.70]}
    published: 199 against 314 thousand IOPS
  bfq-costs-by-with-ten:
    <<: *ten
    says: With ten threads, bfq reaches about a third of the rate of none.
    where: {numjobs: 10}
    compare: {scheduler: [bfq, none]}
    expect: {ratio: [0.30, 0.37]}
    published: 996 against 3004 thousand IOPS
