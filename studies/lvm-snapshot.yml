---
title: Random writes to an LVM volume that has a snapshot
question: What does an LVM snapshot cost the volume's writes, and why?
x-manual: >-
  The claims on what is read and written hold on any storage, and get a verdict at `smoke` scale too. The size of
  the slowdown was measured on disks without a write cache.

source:
  title: "Disaster: LVM Performance in Snapshot Mode"
  authors: [Peter Zaitsev]
  publisher: Percona
  date: "2009-02-05"
  url: https://www.percona.com/blog/2009/02/05/disaster-lvm-performance-in-snapshot-mode/
  hardware:
    storage: RAID 10 of six disks, with the battery-backed cache off
  kernel: that of RHEL 5
  statistic: single

guesses:
  - We could read the post only as far as its runs on a small file. The rest may state some of these settings.
  - The filesystem is ext3, the default of RHEL 5.
  - >-
    Requests have sysbench's default size of 16 KiB, and the snapshot has LVM's default chunks of 4 KiB. That
    agrees with the post's vmstat lines, which show about 2.3 bytes written for each byte read.
  - The snapshot is on the same devices as its volume, and is large enough for a copy of the whole file.
  - The small file has 16 MiB.
  - A published ratio counts as reproduced within about 15% either way.

deviations:
  - >-
    A sample makes 10,000 writes, where the post's ran for 60 s. In that time a fast device would write much of
    the file twice, and only the first write of a chunk is copied.
  - The file has 8 GiB, or 30% of a target that is too small for that.
  - >-
    The post ran its small file several times under one snapshot. Each of our samples has a new snapshot, so we
    compare a short sample with one that writes each block about 20 times.
  - sysbench is the host's, of version 1.0, which is newer than the post.

filesystems:
  plain: {type: ext3, under: [lvm]}
  snapshot: {type: ext3, under: [{lvm: {snapshot: 60%, chunk: 4k}}]}

x-job: &job {access: random, direct: true, files: 1, bs: 16k, reads: false}

workloads:
  large-file:
    tool: sysbench-fileio
    options: {<<: *job, size: {of: target, times: 0.3, max: 8g}, requests: 10000}
  small-file:
    tool: sysbench-fileio
    filesystems: [snapshot]
    matrix: {requests: [500, 20000]}
    options: {<<: *job, size: 16m}

scales:
  published: {rounds: 6}
  quick:
    workloads:
      large-file:
        options: {size: {of: target, times: 0.3, max: 2g}, requests: 2000}
  smoke:
    rounds: 3
    workloads:
      large-file:
        options: {size: 32m, requests: 100}
      small-file:
        matrix: {requests: [30, 1280]}
        options: {size: 1m}

figures:
  - title: Random 16 KiB direct writes to a large file
    workload: large-file
    metric: write_bandwidth
    # 159 and 25 requests a second.
    published:
      - {filesystem: plain, write_bandwidth: 2544 KiB/s}
      - {filesystem: snapshot, write_bandwidth: 400 KiB/s}
  - {title: What each write costs the devices, workload: large-file, metrics: [write_amplification, read_bytes_per_op]}
  - {title: A small file under a snapshot, workload: small-file, metrics: [write_bandwidth, write_amplification], x: requests}

x-slows: &slows
  workload: large-file
  metric: write_bandwidth
  compare: {filesystem: [snapshot, plain]}
  published: 25 against 159 requests a second

claims:
  first-write-reads:
    says: Under a snapshot, a first write of 16 KiB makes the devices read the 16 KiB of old data.
    workload: large-file
    metric: read_bytes_per_op
    where: {filesystem: snapshot}
    expect: {value: [13k, 19k]}
    published: one read for each write
  first-write-writes-twice:
    says: Under a snapshot, a first write makes the devices write about twice as much, with a little metadata.
    workload: large-file
    metric: write_amplification
    compare: {filesystem: [snapshot, plain]}
    expect: {ratio: [1.8, 2.6]}
    published: two writes for each write
  rewrites-copy-nothing:
    says: A chunk is copied only once, so writing the same blocks again and again adds almost no writes.
    workload: small-file
    metric: write_amplification
    where: {requests: max}
    expect: {value: [0.9, 1.25]}
    published: expected by the post; no figure
  snapshot-slows:
    <<: *slows
    says: A snapshot makes random writes to a large file much slower.
    expect: much-worse
  rewrites-recover:
    says: Under a snapshot, writes to a small file get faster as more of it has been copied.
    workload: small-file
    metric: write_bandwidth
    compare: {requests: [max, min]}
    expect: better
    published: 33, 46 and then 71 requests a second
  snapshot-slows-by:
    <<: *slows
    says: With a snapshot, they reach about a sixth of their rate.
    expect: {ratio: [0.137, 0.181]}
