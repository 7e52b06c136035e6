---
title: Four rules for Optane persistent memory
question: Do the size and kind of a store, the number of threads and the socket matter as the guide says?
x-manual: >-
  The claims about the other socket need two sockets. The rules are about Optane's medium, so emulated
  memory shows only that the study runs.

source:
  title: An Empirical Guide to the Behavior and Use of Scalable Persistent Memory
  authors: [Jian Yang, Juno Kim, Morteza Hoseinzadeh, Joseph Izraelevitz, Steven Swanson]
  publisher: USENIX FAST 2020; arXiv 1908.03583
  date: 2020-02
  url: https://arxiv.org/abs/1908.03583
  hardware:
    storage: Optane modules, alone and six interleaved

needs: {dax: true}

guesses:
  - >-
    We could open the paper's abstract, but not its body or charts. The four rules are as its readers quote
    them, so every claim gives a direction only, and every size, count and duration is ours.
  - Each thread has a file of its own. At the published scale it has 1 GiB, far more than a CPU's cache.
  - A large write is one of 4 KiB or more, a few threads are 4, and mixed access is half reads, half writes.
  - >-
    That the remote socket hurts mixed access most is taken to mean that there it is slower even than
    writing alone.

deviations:
  - fio's libpmem engine, on files of XFS with DAX, stands in for the paper's kernel module.
  - >-
    fio spends some time on each request, so small stores lose bandwidth on any memory. The claim that
    sets random stores against sequential ones of the same size is the sharper test.
  - Every write is fenced. libpmem chooses the instructions, also those that flush an ordinary store.
  - The modules are interleaved as the target has them. The paper also measures one alone.
  - Each file is written once after mkfs, and fio is patched so that libpmem does not refill it at every start.

filesystems:
  # Allocates in aligned 2 MiB, so that page faults and TLB misses stay out of the way.
  xfs: {type: xfs, mkfs: "-d su=2m,sw=1 -m reflink=0", mount: "noatime,dax", extsize: 2m}

# With libpmem, `direct` makes stores non-temporal, and `sync` fences each write.
x-job: &job
  ioengine: libpmem
  sync: 1
  size: 1g
  norandommap: 1
  ramp_time: 5
  runtime: 30

workloads:
  sizes:
    tool: fio
    matrix: {rw: [randwrite, write], bs: [64, 128, 256, 512, 1k, 4k]}
    options: {<<: *job, direct: 1, numjobs: cores}
  stores:
    tool: fio
    matrix: {direct: [true, false], bs: [64, 256, 1k, 4k, 64k]}
    options: {<<: *job, rw: write, numjobs: 4}
  threads:
    tool: fio
    matrix: {rw: [read, write], numjobs: [1, 2, 4, 8, 12, 16, cores]}
    options: {<<: *job, direct: 1, bs: 4k}
  sockets:
    tool: fio
    matrix: {place: [local, remote], rw: [randread, randwrite, randrw]}
    cpus: $place
    options: {<<: *job, direct: 1, bs: 4k, numjobs: cores}

scales:
  published: {rounds: 6}
  quick:
    workloads:
      sizes:
        matrix: {bs: [64, 256, 4k]}
        options: &quick {size: {of: target, times: 0.004, min: 16m, max: 256m}, ramp_time: 1, runtime: 2}
      stores:
        matrix: {bs: [256, 4k, 64k]}
        options: *quick
      threads:
        matrix: {rw: [write], numjobs: [1, 4, 16, cores]}
        options: *quick
      sockets:
        options: *quick
  smoke:
    rounds: 1
    workloads:
      sizes:
        matrix: {bs: [64, 256]}
        options: &smoke {size: 8m, ramp_time: 0, runtime: 300ms}
      stores:
        matrix: {bs: [4k, 64k]}
        options: *smoke
      threads:
        matrix: {rw: [write], numjobs: [1, cores]}
        options: *smoke
      sockets:
        options: *smoke

figures:
  - {title: "Rule 1: the size of a store", workload: sizes, metric: bandwidth, x: bs, series: rw}
  - title: "Rule 2: non-temporal (direct) and flushed stores"
    workload: stores
    metric: bandwidth
    x: bs
    series: direct
  - {title: "Rule 3: threads", workload: threads, metric: bandwidth, x: numjobs, series: rw}
  - {title: "Rule 4: the socket", workload: sockets, metric: bandwidth, x: rw, series: place}

claims:
  small-stores-waste:
    says: Random stores of 64 B get much less bandwidth than those of 256 B.
    workload: sizes
    metric: bandwidth
    where: {rw: randwrite}
    compare: {bs: [64, 256]}
    expect: much-worse
    needs: {optane: true}
  small-stores-need-locality:
    says: Stores of 64 B are slower at random than in sequence, where the module can combine them.
    workload: sizes
    metric: bandwidth
    where: {bs: 64}
    compare: {rw: [randwrite, write]}
    expect: worse
    needs: {optane: true}
  non-temporal-wins:
    says: For large writes, non-temporal stores are faster than stores that are then flushed.
    workload: stores
    metric: bandwidth
    where: {bs: [4k, 64k]}
    each: bs
    compare: {direct: [true, false]}
    expect: better
    needs: {cores: 4}
  writes-fall-with-threads:
    says: A thread on every core writes less than 4 threads do.
    workload: threads
    metric: bandwidth
    where: {rw: write}
    compare: {numjobs: [max, 4]}
    expect: worse
    needs: {optane: true, cores: 16}
  remote-slower:
    says: From the other socket, reads, writes and a mix of them are all slower.
    workload: sockets
    metric: bandwidth
    each: rw
    compare: {place: [remote, local]}
    expect: worse
  remote-mix-slowest:
    says: From the other socket, a mix of reads and writes is slower even than writes alone.
    workload: sockets
    metric: bandwidth
    where: {place: remote}
    compare: {rw: [randrw, randwrite]}
    expect: worse
    needs: {optane: true}
