---
title: Concurrent direct writes to one file
question: Does a second writer make direct overwrites of one file faster, on XFS and on ext4?
x-manual: >-
  To show scaling, the device must be too fast for one writer. ext4 has since learned to overwrite
  concurrently, so expect the claims that it cannot to be contradicted.

source:
  title: Yes, File Systems Still Need To Support Concurrent Writes! Yet Another Look At XFS Versus EXT4
  authors: [Kevin Closson]
  publisher: "Kevin Closson's Blog: Platforms, Databases, and Storage"
  date: 2012-03
  url: https://kevinclosson.net/2012/03/06/yes-file-systems-still-need-to-support-concurrent-writes-yet-another-look-at-xfs-versus-ext4/
  hardware:
    storage: md software RAID that sustains 3.7 GB/s; level and members not stated
  kernel: not stated
  statistic: single
  repeats: 1

guesses:
  - Both filesystems are made and mounted with their defaults; the post's text gives no options.
  - A published ratio counts as reproduced within about 13% either way.

deviations:
  - Bandwidth is all bytes written over the wall time of all writers, not the sum of the rates that dd prints.
  - Writer counts come in random order, with caches emptied before each; the post empties them once.
  - On the control node, caches are emptied by remounting.
  - We go on to more than two writers, each with an equal stretch of the file.
  - btrfs, which a reader of the post asks about, runs on request. It gets a new file for every sample.
  - mkfs.ext4 writes its inode tables before any sample, so that they are not written during one.

filesystems:
  xfs: {type: xfs}
  ext4: {type: ext4}
  btrfs: {type: btrfs, optional: true}

workloads:
  create:
    tool: dd
    block: own
    options: {phase: create, size: 12g, create_bs: 1g}
  overwrite:
    tool: dd
    matrix: {writers: [1, 2, 4, 8, 16]}
    options: {phase: overwrite, size: 12g, create_bs: 1g, bs: 64k}

scales:
  published: {rounds: 6}
  quick:
    workloads:
      create:
        options: &quick
          size: {of: target, times: 0.4, min: 128m, max: 4g}
          create_bs: 128m
      overwrite:
        matrix: {writers: [1, 2, 4, 8]}
        options: *quick
  smoke:
    rounds: 1
    workloads:
      create:
        block: shared
        options: &smoke {size: 32m, create_bs: 8m}
      overwrite:
        matrix: {writers: [1, 2, 4]}
        options: *smoke

figures:
  - title: Creating the file
    workload: create
    metric: bandwidth
    published:
      - {filesystem: xfs, bandwidth: 3.7 GB/s}
      - {filesystem: ext4, bandwidth: 3.7 GB/s}
  - title: Overwriting it in 64 KiB writes
    workload: overwrite
    metric: bandwidth
    x: writers
    series: filesystem
    published:
      - {filesystem: xfs, writers: 1, bandwidth: 1.4 GB/s}
      - {filesystem: xfs, writers: 2, bandwidth: 2.4 GB/s}
      - {filesystem: ext4, writers: 1, bandwidth: 1.4 GB/s}
      - {filesystem: ext4, writers: 2, bandwidth: 1048 MB/s}

claims:
  creation-alike:
    says: XFS and ext4 create the file equally fast.
    workload: create
    metric: bandwidth
    compare: {filesystem: [xfs, ext4]}
    expect: same
    published: 3.7 GB/s on both
  one-writer-alike:
    says: One writer overwrites it equally fast on both.
    workload: overwrite
    metric: bandwidth
    where: {writers: 1}
    compare: {filesystem: [xfs, ext4]}
    expect: same
    published: 1.4 GB/s on both
  xfs-gains-from-two:
    says: On XFS, two writers push more than one.
    workload: overwrite
    metric: bandwidth
    where: {filesystem: xfs}
    compare: {writers: [2, 1]}
    expect: better
    needs: {cores: 2}
  ext4-gains-nothing:
    says: On ext4, two writers push no more than one.
    workload: overwrite
    metric: bandwidth
    where: {filesystem: ext4}
    compare: {writers: [1, 2]}
    expect: no-worse
    since: &shared-lock >-
      From Linux 5.6, ext4 takes only a shared lock for direct overwrites with its default mount options
      (commit bc6385dab125), so they run side by side.
    needs: {cores: 2}
  xfs-ahead-with-two:
    says: With two writers, XFS is faster than ext4.
    workload: overwrite
    metric: bandwidth
    where: {writers: 2}
    compare: {filesystem: [xfs, ext4]}
    expect: better
    since: *shared-lock
    needs: {cores: 2}
  # The same three, at the published size.
  xfs-scales:
    says: On XFS, two writers reach about 1.7 times the bandwidth of one.
    workload: overwrite
    metric: bandwidth
    where: {filesystem: xfs}
    compare: {writers: [2, 1]}
    expect: {ratio: [1.5, 1.9]}
    published: 2.4 against 1.4 GB/s
    needs: {cores: 2}
  ext4-falls:
    says: On ext4, two writers fall to about 0.75 times the bandwidth of one.
    workload: overwrite
    metric: bandwidth
    where: {filesystem: ext4}
    compare: {writers: [2, 1]}
    expect: {ratio: [0.65, 0.85]}
    published: 1.05 against 1.4 GB/s
    since: *shared-lock
    needs: {cores: 2}
  xfs-leads-with-two:
    says: With two writers, XFS is about 2.3 times as fast as ext4.
    workload: overwrite
    metric: bandwidth
    where: {writers: 2}
    compare: {filesystem: [xfs, ext4]}
    expect: {ratio: [2.0, 2.6]}
    published: 2.4 against 1.05 GB/s
    since: *shared-lock
    needs: {cores: 2}
