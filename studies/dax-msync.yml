---
title: msync against pmem_persist on DAX
question: Why is msync so slow on persistent memory, and are huge pages to blame?
x-manual: >-
  The kernel keeps one dirty flag for a 2 MiB page, so a 4 KiB msync flushes all of it. Where CPU caches are
  persistent, it flushes nothing. On a kernel without huge mappings, add `-e bench_only=huge_pages=off`.

source:
  title: An Investigation of Performance Problems with msync() System Calls on Filesystem DAX
  authors: [Satoshi Iwata]
  publisher: a poster
  hardware:
    storage: Intel Optane DC Persistent Memory
    software: ext4, fio 3.23, Kyoto Cabinet 1.2.79
  kernel: 5.4.0, and the same without CONFIG_FS_DAX_PMD
  statistic: single

needs: {dax: true}

guesses:
  - ext4 is made with its defaults.
  - fio runs one job, for 30 s after a 5 s ramp.
  - fio's msync is the mmap engine with direct=1, which syncs just the block that was stored.
  - fio's pmem_persist is the libpmem engine with direct=1 and sync=1, a non-temporal store and a fence.
  - >-
    Kyoto Cabinet sets 100,000 new records, with 8-byte keys and values, in a hash database with default
    tuning that syncs after every SET.
  - The poster gives no figures. Vastly is taken as a factor of 5 or more, and much as 1.5 or more.

deviations:
  - >-
    Huge mappings are stopped with prctl(PR_SET_THP_DISABLE) on a new file, and not by rebuilding the kernel.
    Every sample proves its page size.
  - >-
    ext4 aligns a file to 2 MiB only by luck, so the files that are timed are allocated until they are aligned.
    Whether ext4 gives huge pages is judged without that help, on the four files of the workload `unaligned`.
  - >-
    The poster does not give its pmem_persist version of Kyoto Cabinet. Ours persists the record, the link to
    it and the header, in that order, in a file that is sized beforehand and mapped with MAP_SYNC. The msync
    version is the stock library, which also truncates the file twice and fsyncs it for every SET.
  - >-
    The workloads `sweep` and `flush` test what the poster only predicts. The first times stores, faults and
    msync together, and the second msync alone.
  - fio is the version that fsrig deploys, not 3.23.

filesystems:
  ext4: {type: ext4, mount: dax}
  xfs: {type: xfs, mkfs: -m reflink=0, mount: dax, optional: true}

workloads:
  stores:
    tool: fio
    matrix: {ioengine: [mmap, libpmem], huge_pages: [true, false]}
    options:
      <<: &stores {rw: randwrite, size: 100m, direct: 1, time_based: 1, ramp_time: 5, runtime: 30}
      bs: 4k
  kyoto:
    tool: kyotocabinet
    monitors: [msync]
    matrix: {persist: [msync, pmem_persist], huge_pages: [true, false]}
    options: {records: 100000}
  sweep:
    tool: fio
    monitors: [msync]
    matrix:
      bs: [4k, 8k, 16k, 32k, 64k, 128k, 256k, 512k, 1m, 2m]
      huge_pages: [true, false]
    options: {<<: *stores, ioengine: mmap, ramp_time: 1, runtime: 10}
  flush:
    tool: fio
    monitors: [msync]
    matrix: {huge_pages: [true, false]}
    # With fsync in place of direct, the msync is an operation of its own, which fio times.
    options: {<<: *stores, ioengine: mmap, bs: 2m, direct: 0, fsync: 1, ramp_time: 1, runtime: 10}
  unaligned:
    tool: fio
    options: {<<: *stores, ioengine: mmap, bs: 4k, size: 400m, nrfiles: 4, ramp_time: 0, runtime: 1}

scales:
  published: {rounds: 6}
  quick:
    workloads:
      stores:
        options: {ramp_time: 1, runtime: 3}
      kyoto:
        options: {records: 10000}
      sweep:
        matrix: {bs: [4k, 16k, 64k, 256k, 512k, 1m, 2m]}
        options: {ramp_time: 0, runtime: 2}
      flush:
        options: {runtime: 2}
  smoke:
    # A verdict on a mechanism takes three rounds too.
    rounds: 3
    workloads:
      stores:
        options: &smoke {size: 8m, ramp_time: 0, runtime: 100ms}
      kyoto:
        options: {records: 20}
      sweep:
        matrix: {bs: [4k]}
        options: *smoke
      flush:
        options: *smoke
      unaligned:
        options: {runtime: 100ms}

figures:
  - title: 4 KiB random stores with fio
    workload: stores
    metric: iops
    x: ioengine
    series: huge_pages
    log: true
  - title: Kyoto Cabinet's SET
    workload: kyoto
    metric: set_rate
    x: persist
    series: huge_pages
    log: true
  - title: Where the curves cross. Stores of each size, each followed by its msync
    workload: sweep
    metrics: [bandwidth, flushed_per_msync]
    x: bs
    series: huge_pages
    log: true
  - {title: An msync of 2 MiB alone, workload: flush, metric: sync_latency_mean, x: huge_pages}
  - {title: The largest page that files get without help, workload: unaligned, metric: largest_page_size, log: true}

claims:
  fio-msync-far-slower:
    says: In fio, msync is vastly slower than pmem_persist.
    workload: stores
    metric: iops
    where: {filesystem: ext4, huge_pages: true}
    compare: {ioengine: [mmap, libpmem]}
    expect: vastly-worse
  kyoto-msync-far-slower:
    says: In Kyoto Cabinet, msync is vastly slower than pmem_persist.
    workload: kyoto
    metric: set_rate
    where: {filesystem: ext4, huge_pages: true}
    compare: {persist: [msync, pmem_persist]}
    expect: vastly-worse
  mapped-with-huge-pages:
    says: Left to itself, ext4 maps at least some large files with 2 MiB pages.
    workload: unaligned
    metric: largest_page_size
    where: {filesystem: ext4}
    expect: {value: [2097152, 2097152]}
    published: ext4 tries for 2 MiB pages in a region over 2 MiB
  flushes-512-times:
    says: With 2 MiB pages, a 4 KiB msync flushes 512 times what was asked.
    workload: sweep
    metric: flushed_per_msync
    where: {filesystem: ext4, bs: 4k, huge_pages: true}
    expect: {value: [2097152, 2097152]}
    published: 2 MiB
  fio-faster-without:
    says: In fio, msync is much faster without huge pages.
    workload: stores
    metric: iops
    where: {filesystem: ext4, ioengine: mmap}
    compare: {huge_pages: [false, true]}
    expect: much-better
  kyoto-faster-without:
    says: In Kyoto Cabinet, msync is much faster without huge pages.
    workload: kyoto
    metric: set_rate
    where: {filesystem: ext4, persist: msync}
    compare: {huge_pages: [false, true]}
    expect: much-better
  one-huge-flush-wins:
    says: An msync of 2 MiB takes longer for 512 small pages than for one huge page.
    workload: flush
    metric: sync_latency_mean
    where: {filesystem: ext4}
    compare: {huge_pages: [false, true]}
    expect: worse
    published: predicted, and not measured
