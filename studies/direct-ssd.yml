---
title: Direct random writes to one file on an SSD
question: Does ext4 keep up with XFS when several threads write one file directly, as InnoDB does?
x-manual: >-
  ext4 has since learned to overwrite concurrently, so expect the claims on its synchronous writes to be
  contradicted.

source:
  title: ext4 vs xfs on SSD
  authors: [Vadim Tkachenko]
  publisher: Percona
  date: "2012-03-15"
  url: https://www.percona.com/blog/ext4-vs-xfs-on-ssd/
  hardware:
    storage: STEC SSD, 200 GB, SLC, SATA
  kernel: that of CentOS 6.2

guesses:
  - >-
    We read the post in a syndicated copy that breaks off in its conclusion. What follows there, and the
    comments, could not be opened, so the settings below may be stated where we could not see them.
  - Both filesystems are made and mounted with their defaults.
  - The file is written beforehand. At the published scale it has 16 GiB, and a test lasts 60 s.
  - Nothing is synced, and each asynchronous thread has sysbench's default of 128 requests under way.
  - The post names no thread counts for its remark that they hardly matter to asynchronous writes. We take 1 and 4.
  - The post does not say how often a test ran.
  - A published ratio counts as reproduced within about 10% either way.

deviations:
  - sysbench is the host's, of version 1.0, which is newer than the post.
  - ext4 has mounted with dioread_nolock by default since Linux 5.6. The post's kernel lacked the option.
  - We also measure XFS with one thread, and more thread counts than the post gives figures for.
  - The file is written once after each mkfs, and caches are emptied before each sample.
  - mkfs.ext4 writes its inode tables before any sample, so that they are not written during one.

filesystems:
  xfs: {type: xfs}
  ext4: {type: ext4}

workloads:
  writes:
    tool: sysbench-fileio
    matrix: {io: [sync, async], threads: [1, 2, 4, 8]}
    options: {access: random, direct: true, files: 1, size: 16g, bs: 16k, mode: never, reads: false, runtime: 60}

scales:
  published: {rounds: 6}
  quick:
    workloads:
      writes:
        matrix: {threads: [1, 4]}
        options: {size: {of: target, times: 0.4, min: 128m, max: 2g}, runtime: 8}
  smoke:
    rounds: 1
    workloads:
      writes:
        matrix: {threads: [1, 4]}
        options: {size: 32m, runtime: 1}

figures:
  - title: Random 16 KiB direct writes to one file
    workload: writes
    metric: write_bandwidth
    x: threads
    series: filesystem
    panels: [io]
    published:
      - {filesystem: ext4, io: sync, threads: 1, write_bandwidth: 87 MiB/s}
      - {filesystem: ext4, io: sync, threads: 4, write_bandwidth: 74 MiB/s}
      - {filesystem: xfs, io: sync, threads: 4, write_bandwidth: 97 MiB/s}
      - {filesystem: ext4, io: async, threads: 4, write_bandwidth: 120 MiB/s}
      - {filesystem: xfs, io: async, threads: 4, write_bandwidth: 97 MiB/s}

x-claim: &claim
  metric: write_bandwidth

claims:
  ext4-falls:
    <<: *claim
    says: With synchronous writes, ext4 is slower with four threads than with one.
    where: {filesystem: ext4, io: sync}
    compare: {threads: [4, 1]}
    expect: worse
    published: 74 against 87 MiB/s
    needs: &parallel {cores: 2}
  xfs-ahead-sync:
    <<: *claim
    says: With four synchronous threads, XFS is faster than ext4.
    where: {io: sync, threads: 4}
    compare: {filesystem: [xfs, ext4]}
    expect: better
    published: 97 against 74 MiB/s
    needs: *parallel
  ext4-ahead-async:
    <<: *claim
    says: With four asynchronous threads, ext4 is faster than XFS.
    where: {io: async, threads: 4}
    compare: {filesystem: [ext4, xfs]}
    expect: better
    published: 120 against 97 MiB/s
  async-threads-alike:
    <<: *claim
    says: Asynchronous writes are as fast with one thread as with four, on either filesystem.
    where: {io: async}
    each: filesystem
    compare: {threads: [4, 1]}
    expect: same
    margin: 10%
    published: no significant effect; no figure
  # The first three again, at the published size.
  ext4-falls-by:
    <<: *claim
    says: Four synchronous threads reach about 0.85 times the bandwidth of one on ext4.
    where: {filesystem: ext4, io: sync}
    compare: {threads: [4, 1]}
    expect: {ratio: [0.77, 0.94]}
    published: 74 against 87 MiB/s
    needs: *parallel
  xfs-leads-by:
    <<: *claim
    says: With four synchronous threads, XFS is about 1.3 times as fast as ext4.
    where: {io: sync, threads: 4}
    compare: {filesystem: [xfs, ext4]}
    expect: {ratio: [1.19, 1.44]}
    published: 97 against 74 MiB/s
    needs: *parallel
  ext4-leads-by:
    <<: *claim
    says: With four asynchronous threads, ext4 is about 1.24 times as fast as XFS.
    where: {io: async, threads: 4}
    compare: {filesystem: [ext4, xfs]}
    expect: {ratio: [1.12, 1.36]}
    published: 120 against 97 MiB/s
