---
title: Write faults on shared file mappings
question: How do ext3, ext4 and XFS scale when each core dirties a mapped file, and is that a test of faults or of writes?
x-manual: >-
  A target needs 128 MiB for each core. To compare a disk with RAM, give the host a second target: a `loop`
  with `backing: ram`.

source:
  title: "Re: page fault scalability (ext3, ext4, xfs)"
  authors: [Dave Hansen, Dave Chinner]
  publisher: linux-kernel mailing list
  date: 2013-08-15
  url: https://lkml.indiana.edu/hypermail/linux/kernel/1308.1/04626.html
  hardware:
    cpu: 8 sockets, 80 cores, 160 threads
    storage: a laptop disk, and a loop device on ramfs
  kernel: not stated
  statistic: single

guesses:
  - The filesystems are made and mounted with their defaults.
  - Each point runs for 10 s after its first pass.
  - The 20%, the 30% and the profile are taken to be of processes, one on every core.
  - A published slowdown counts as reproduced within 10 points either way.
  - The 20% and the 30% come from 80 cores, and are judged only on 32 or more.
  - The dispute goes to faults if the tasks wait for the device for under 5% of their time.
  - The remark on allocation is judged on the first pass, which allocates. A bit faster is up to 1.25 times.
  - Well short of linear is taken as under three quarters of linear. Claims about contention need 8 cores.

deviations:
  - The program is our own, written from a description of will-it-scale's page_fault3.
  - >-
    Claims are judged on pages touched per second. That was the fault rate in 2013, but today one fault
    may map many pages, so faults are counted too.
  - The first pass, which allocates the file's pages, is reported apart from the later ones.
  - Tasks get one thread of a core each, on all sockets. The source's machine also had its second threads on.
  - ext3 is served by the ext4 driver, as its own left the kernel in 4.3.
  - The RAM-backed loop device lies on tmpfs, not ramfs. That claim needs a target of each kind.
  - The profile comes from a second, untimed pass, and sums all the functions that take a spin lock.
  - mkfs.ext4 writes its inode tables before any sample, so that they are not written during one.

filesystems:
  ext3: {type: ext3}
  ext4: {type: ext4}
  xfs: {type: xfs}

workloads:
  faults:
    tool: mmap-faults
    cpus: all
    matrix: {mode: [processes, threads], tasks: 1..cores}
    options: {size: 128m, runtime: 10}
  profile:
    tool: mmap-faults
    cpus: all
    monitors: [perf]
    options: {mode: processes, tasks: cores, size: 128m, runtime: 10}

scales:
  published: {rounds: 6}
  quick:
    workloads:
      faults:
        matrix: {tasks: [1, 2, 4, 8, 16, 32, cores]}
        options: {runtime: 2}
      profile:
        options: {runtime: 2}
  smoke:
    rounds: 1
    workloads:
      faults:
        matrix: {tasks: [1, cores]}
        options: {size: 8m, runtime: 100ms}
      profile:
        options: {size: 2m, runtime: 200ms}

figures:
  - title: Pages touched, beside linear scaling
    workload: faults
    metric: page_rate
    x: tasks
    series: filesystem
    panels: [mode]
    linear: true
  - title: The first pass alone
    workload: faults
    metric: first_page_rate
    x: tasks
    series: filesystem
    panels: [mode]
  - title: Faults or writes?
    workload: faults
    metrics: [fault_rate, faults_per_page, device_written, unblocked_share]
    where: {mode: processes}
    x: tasks
    series: filesystem
  - {title: Time spent taking spin locks, workload: profile, metric: spin_lock_share}

claims:
  ext4-slower-than-ext3:
    says: ext4 is about 20% slower than ext3.
    workload: faults
    metric: page_rate
    where: {mode: processes, tasks: max}
    compare: {filesystem: [ext4, ext3]}
    expect: {ratio: [0.7, 0.9]}
    published: about 0.8 times ext3
    needs: {cores: 32}
  xfs-slower-than-ext3:
    says: XFS is about 30% slower than ext3.
    workload: faults
    metric: page_rate
    where: {mode: processes, tasks: max}
    compare: {filesystem: [xfs, ext3]}
    expect: {ratio: [0.6, 0.8]}
    published: about 0.7 times ext3
    needs: {cores: 32}
  short-of-linear:
    says: ext4 and XFS both scale well short of linear.
    workload: faults
    metric: page_rate
    where: {mode: processes, filesystem: [ext4, xfs]}
    each: [filesystem]
    compare: {tasks: [max, min]}
    expect: {scaling: [null, 0.75]}
    needs: {cores: 8}
  threads-scale-worse:
    says: With a task on every core, threads are slower than processes.
    workload: faults
    metric: page_rate
    where: {tasks: max}
    each: [filesystem]
    compare: {mode: [threads, processes]}
    expect: worse
    needs: {cores: 8}
  ram-no-faster:
    says: Storage in RAM is no faster than a disk.
    workload: faults
    metric: page_rate
    where: {mode: processes}
    each: [filesystem]
    compare: {backing: [disk, ram]}
    expect: no-worse
    published: the same, or slightly worse in RAM
  xfs-spins-more:
    says: From ext4 to XFS, the share of time spent taking spin locks grows.
    workload: profile
    metric: spin_lock_share
    compare: {filesystem: [xfs, ext4]}
    expect: worse
    published: _raw_spin_lock rises from 2.9% by 12.5 points
    needs: {cores: 8}
  ext4-allocates-faster:
    says: Where pages are being allocated, ext4 is slightly faster than XFS.
    workload: faults
    metric: first_page_rate
    where: {mode: processes}
    compare: {filesystem: [ext4, xfs]}
    expect: slightly-better
    published: Chinner's explanation, not measured
  faults-not-writes:
    says: The test measures faults, not writes; for 95% or more of their time, its tasks wait for no device.
    workload: faults
    metric: unblocked_share
    where: {mode: processes, tasks: max}
    each: [filesystem]
    expect: {value: [95, null]}
    published: Hansen says that storage is not the limit; Chinner calls it a test of write bandwidth
