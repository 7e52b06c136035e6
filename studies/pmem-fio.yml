---
title: XFS and ext4 on persistent memory, with psync and libpmem
question: With DAX, does the filesystem matter to system calls, and to loads and stores on a mapping?
x-manual: >-
  The article aligns only XFS to 2 MiB, so the two filesystems may get different page sizes. To add an
  aligned ext4, give `-e bench_only=filesystem=xfs,ext4,ext4-matched`. Emulated memory can decide the last
  four claims.

source:
  title: Comparing PSYNC and LIBPMEM Performance Under XFS and EXT4 Filesystems
  authors: [Quoc-Thai V Le, Eduardo Berrocal Garcia De Carellan]
  publisher: Intel
  date: "2021-02-08"
  url: https://www.intel.com/content/www/us/en/developer/articles/technical/pmem-performance-under-xfs-and-ext4-filesystems.html
  hardware:
    processor: 2 Xeon Platinum 8280L, 28 cores each, SMT off (the disclosure says 8260)
    memory: 192 GB in 12 DDR4-2667 modules
    storage: 3 TB in 12 Optane modules, interleaved within each socket
  kernel: 5.4.0-45 (Ubuntu 20.04)
  statistic: best
  repeats: 3

needs: {dax: true}

guesses:
  - The article lists no thread counts. The published scale takes each from 1 to 28, a socket's cores.
  - DIRECT is not given. It is 1 for both engines, which for libpmem means non-temporal stores.
  - >-
    FDATASYNC is not given. It is 1 for psync, and 0 for libpmem, which refuses it at 256 B. With several
    files, fio often syncs a file other than the one that it has just written.
  - RWMIX is not given. It is 50, fio's default, and has no effect on jobs that only read or only write.
  - The job names its files and keeps them from one point to the next, so its writes are taken to be overwrites.
  - The fio version is not given, only that it has commit 67719e1. The default here is 3.33.
  - The conclusion calls 64 KiB reads the tie, and the body 64 KiB writes. The claims follow the body.
  - A tie is judged over all thread counts together, and fails if any one count is shown to break it.

deviations:
  - libpmem jobs add sync=1. Since commit 67719e1 that is what fences each write, at 256 B too.
  - Each file is written once after mkfs, and fio is patched so that libpmem does not refill it at every start.
  - The article's examples put XFS on pmem0 and ext4 on pmem1. Here they take turns on one device.
  - Every round starts from a fresh mkfs, and takes its points in random order.
  - mkfs is given a UUID, and ext4's inode tables are written before anything is measured.
  - clocksource=cpu is left out on a host whose TSC is not invariant.
  - The workload `mechanism` is not the article's. It tests the article's explanation, and its timings mean nothing.
  - Samples of 1 to 60 s also log their throughput 12 times, off the target, to detect drift.

filesystems:
  # The article's recipes are in roles/filesystem/defaults/main.yml.
  xfs: {recipe: xfs-dax}
  ext4: {recipe: ext4-dax}
  # Not in the article, whose ext4 gets 2 MiB mappings only by luck. This one allocates as its XFS does.
  ext4-matched:
    type: ext4
    mkfs: -b 4096 -O bigalloc -C 2097152
    mount: noatime,nodiratime,nodiscard,dax
    optional: true

# Appendix A of the article.
x-job: &job
  name: fio-interleaved-n0
  rwmixread: 50
  norandommap: 1
  invalidate: 0
  time_based: 1
  clocksource: cpu
  ramp_time: 30
  runtime: 120
  group_reporting: 1
  iodepth: 1
  direct: 1
  directory: ${FSRIG_DIR}
  size: 630g
  filename: "file1.0.0:file1.0.1:file1.0.2:file1.0.3:file1.0.4:file1.0.5:file1.0.6:file1.0.7:\
    file1.0.8:file1.0.9:file1.0.10:file1.0.11:file1.0.12:file1.0.13:file1.0.14:file1.0.15:\
    file1.0.16:file1.0.17:file1.0.18:file1.0.19:file1.0.20:file1.0.21:file1.0.22:file1.0.23:\
    file1.0.24:file1.0.25:file1.0.26:file1.0.27:file1.0.28:file1.0.29:file1.0.30:file1.0.31:\
    file1.0.32:file1.0.33:file1.0.34:file1.0.35:file1.0.36:file1.0.37:file1.0.38:file1.0.39:\
    file1.0.40:file1.0.41:file1.0.42:file1.0.43:file1.0.44:file1.0.45:file1.0.46:file1.0.47:\
    file1.0.48:file1.0.49:file1.0.50:file1.0.51:file1.0.52:file1.0.53:file1.0.54:file1.0.55:\
    file1.0.56:file1.0.57:file1.0.58:file1.0.59:file1.0.60:file1.0.61:file1.0.62"
  file_service_type: random
  nrfiles: 63
  cpus_allowed: ${FSRIG_CPUS}

x-workload: &workload
  tool: fio
  matrix:
    rw: [randread, randwrite, read, write]
    bs: [256, 4k, 8k, 64k]
    numjobs: 1..28
  per_core: numjobs

workloads:
  psync:
    <<: *workload
    options: {<<: *job, ioengine: psync, fdatasync: 1, prewrite: true}
  libpmem:
    <<: *workload
    options: {<<: *job, ioengine: libpmem, fdatasync: 0, sync: 1}
  # Ours, and the same at every scale: 32,768 accesses, half of them writes, to see which way they go.
  mechanism:
    tool: fio
    monitors: [syscalls, page-cache]
    matrix: {ioengine: [psync, libpmem]}
    # psync does not ask for direct I/O here. The rate keeps a fast host's sample long enough for fio to time.
    options: {rw: randrw, bs: 256, size: 8m, rate_iops: 100000, disk_util: 0}
    estimate: 1

scales:
  smoke:
    rounds: 1
    workloads:
      psync:
        matrix: {numjobs: [1]}
        options: &smoke {size: 32m, nrfiles: 2, filename: "file1.0.0:file1.0.1", ramp_time: 0, runtime: 300ms}
      libpmem:
        matrix: {numjobs: [2]}
        options: *smoke
  quick:
    workloads:
      psync: &quick
        matrix: {numjobs: [1, 4, 16, cores]}
        # The 63 files take half of the target, up to 63 GiB.
        options: {size: null, filesize: {of: target, times: 0.008, min: 4m, max: 1g}, ramp_time: 1, runtime: 3}
      libpmem: *quick
  published:
    rounds: 3

x-figure: &bandwidth-by-threads
  metrics: [bandwidth]
  x: numjobs
  series: bs
  panels: [rw, filesystem]

figures:
  - <<: *bandwidth-by-threads
    title: "Figure 1: random reads and writes with psync"
    workload: psync
    where: {rw: [randread, randwrite]}
  - <<: *bandwidth-by-threads
    title: "Figure 2: random reads and writes with libpmem"
    workload: libpmem
    where: {rw: [randread, randwrite]}
  - <<: *bandwidth-by-threads
    title: "Figure 3: sequential reads and writes with psync"
    workload: psync
    where: {rw: [read, write]}
  - <<: *bandwidth-by-threads
    title: "Figure 4: sequential reads and writes with libpmem"
    workload: libpmem
    where: {rw: [read, write]}

x-claim: &xfs-against-ext4
  metric: bandwidth
  compare: {filesystem: [xfs, ext4]}

claims:
  random-psync-reads:
    <<: *xfs-against-ext4
    says: With psync, random reads of 4 KiB and more are as fast on XFS as on ext4.
    workload: psync
    where: {rw: randread, bs: [4k, 8k, 64k]}
    each: [bs]
    throughout: [numjobs]
    expect: same
    published: about equal
  random-psync-small-reads:
    <<: *xfs-against-ext4
    says: With psync and over 15 threads, random reads of 256 B are faster on XFS.
    workload: psync
    where: {rw: randread, bs: 256, numjobs: 16..}
    expect: better
    published: XFS ahead past 15 threads
    needs: {cores: 16}
  random-psync-writes:
    <<: *xfs-against-ext4
    says: With psync, random writes of 256 B, 4 KiB and 8 KiB are faster on XFS.
    workload: psync
    where: {rw: randwrite, bs: [256, 4k, 8k]}
    each: [bs]
    expect: better
    published: XFS ahead
  random-psync-large-writes:
    <<: *xfs-against-ext4
    says: With psync, random writes of 64 KiB are as fast on XFS as on ext4.
    workload: psync
    where: {rw: randwrite, bs: 64k}
    throughout: [numjobs]
    expect: same
    published: about equal
  random-libpmem-reads:
    <<: *xfs-against-ext4
    says: With libpmem, random reads are as fast on XFS as on ext4 at every size.
    workload: libpmem
    where: {rw: randread}
    each: [bs]
    throughout: [numjobs]
    expect: same
    published: about equal
  random-libpmem-writes:
    <<: *xfs-against-ext4
    says: With libpmem, random writes are as fast on XFS as on ext4 at every size.
    workload: libpmem
    where: {rw: randwrite}
    each: [bs]
    throughout: [numjobs]
    expect: same
    published: about equal
  sequential-psync-reads:
    <<: *xfs-against-ext4
    says: With psync, sequential reads of 4 KiB and more are as fast on XFS as on ext4.
    workload: psync
    where: {rw: read, bs: [4k, 8k, 64k]}
    each: [bs]
    throughout: [numjobs]
    expect: same
    published: about equal
  sequential-psync-small-reads:
    <<: *xfs-against-ext4
    says: With psync and over 12 threads, sequential reads of 256 B are faster on XFS.
    workload: psync
    where: {rw: read, bs: 256, numjobs: 13..}
    expect: better
    published: XFS ahead past 12 threads
    needs: {cores: 13}
  sequential-psync-writes:
    <<: *xfs-against-ext4
    says: With psync, sequential writes of 256 B, 4 KiB and 8 KiB are faster on XFS.
    workload: psync
    where: {rw: write, bs: [256, 4k, 8k]}
    each: [bs]
    expect: better
    published: XFS ahead
  sequential-psync-large-writes:
    <<: *xfs-against-ext4
    says: With psync, sequential writes of 64 KiB are as fast on XFS as on ext4.
    workload: psync
    where: {rw: write, bs: 64k}
    throughout: [numjobs]
    expect: same
    published: about equal
  sequential-libpmem-reads:
    <<: *xfs-against-ext4
    says: With libpmem, sequential reads are as fast on XFS as on ext4 at every size.
    workload: libpmem
    where: {rw: read}
    each: [bs]
    throughout: [numjobs]
    expect: same
    published: about equal
  sequential-libpmem-writes:
    <<: *xfs-against-ext4
    says: With libpmem, sequential writes are as fast on XFS as on ext4 at every size.
    workload: libpmem
    where: {rw: write}
    each: [bs]
    throughout: [numjobs]
    expect: same
    published: about equal
  xfs-huge-mappings:
    says: With the article's recipe, XFS maps its files with 2 MiB pages.
    workload: libpmem
    metric: page_size
    where: {filesystem: xfs}
    expect: {value: [2m, 2m]}
    published: not stated; it is what su=2m and extsize 2m are for
  dax-bypasses-page-cache:
    says: With DAX, reads and writes leave nothing in the page cache, on either filesystem and with either engine.
    workload: mechanism
    metric: cached_share
    each: [filesystem, ioengine]
    expect: {value: [0, 0]}
    published: libpmem bypasses the page cache completely
  libpmem-makes-no-calls:
    says: libpmem makes no system call for an access.
    workload: mechanism
    metric: calls_per_operation
    where: {ioengine: libpmem}
    each: [filesystem]
    # fio's own start comes to about 0.02.
    expect: {value: [null, 0.1]}
    published: libpmem works in user space, but for initial checks and bookkeeping
  psync-calls-the-kernel:
    says: psync makes a system call for every access.
    workload: mechanism
    metric: calls_per_operation
    where: {ioengine: psync}
    each: [filesystem]
    expect: {value: [0.9, null]}
    published: not stated; it is what the article sets libpmem against
