---
title: ext4 with and without fast commits
question: How much faster do fast commits make workloads that sync often?
x-manual: >-
  It needs Linux 5.10 and e2fsprogs 1.46. The source names no device and no options, so the claims on the
  size of the gain are the weaker test.

source:
  title: "[PATCH v10 0/9] Add fast commits in Ext4 file system"
  authors: [Harshad Shirwadkar]
  publisher: linux-ext4 mailing list
  date: "2020-10-15"
  url: https://lore.kernel.org/r/20201015203802.3597742-1-harshadshirwadkar@gmail.com
  hardware:
    storage: a local disk; neither it nor the machine is described
  kernel: the series, which was merged in Linux 5.10

guesses:
  - The cover letter gives each tool's count of threads or processes, and no other setting or number of runs.
  - >-
    fs_mark has its defaults: 50 KiB files in one folder, each synced before it is closed. At the
    published scale each of its 8 threads makes 10,000.
  - >-
    dbench has its defaults, so only the flushes in its trace sync. At the published scale it runs for
    120 s, where its default is 600.
  - Apart from the feature, both filesystems are made and mounted with their defaults.
  - A published ratio counts as reproduced within about 15% either way.

deviations:
  - The letter's results over NFS, and those of Filebench, are left out.
  - The feature is set by mkfs, which takes e2fsprogs 1.46. On a kernel without it, the samples fail.
  - Every sample has a fresh filesystem, and so an empty journal.
  - mkfs.ext4 writes its inode tables before any sample, so that they are not written during one.

filesystems:
  fast: {type: ext4, mkfs: -O fast_commit}
  # Spelt out, since a host's mke2fs.conf may turn the feature on.
  full: {type: ext4, mkfs: -O ^fast_commit}

# An older kernel mounts the filesystem all the same, and would give a tie.
x-workload: &workload
  block: fresh
  setup: >-
    test -e /sys/fs/ext4/features/fast_commit ||
    { echo "This kernel's ext4 has no fast commits. Boot Linux 5.10 or later." >&2; exit 1; }

workloads:
  fs_mark:
    <<: *workload
    tool: fs_mark
    options: {threads: 8, files: 10000}
  dbench:
    <<: *workload
    tool: dbench
    matrix: {clients: [2, 10]}
    options: {runtime: 120}

scales:
  published: {rounds: 6}
  quick:
    workloads:
      fs_mark:
        options: {files: 1000}
      dbench:
        options: {runtime: 10}
  smoke:
    rounds: 1
    workloads:
      fs_mark:
        options: {files: 20}
      dbench:
        options: {runtime: 2}

figures:
  - title: fs_mark, 8 threads
    workload: fs_mark
    metric: file_rate
    published:
      - {filesystem: fast, file_rate: 4309.8}
      - {filesystem: full, file_rate: 1475.1}
  - {title: What fs_mark wrote to the device, workload: fs_mark, metric: device_written}
  - title: dbench
    workload: dbench
    metric: bandwidth
    x: clients
    series: filesystem
    published:
      - {filesystem: fast, clients: 2, bandwidth: 70.87 MB/s}
      - {filesystem: full, clients: 2, bandwidth: 33.32 MB/s}
      - {filesystem: fast, clients: 10, bandwidth: 110.12 MB/s}
      - {filesystem: full, clients: 10, bandwidth: 90.48 MB/s}

x-fs_mark: &fs_mark
  workload: fs_mark
  metric: file_rate
  compare: {filesystem: [fast, full]}
  published: 4309.8 against 1475.1 files/s

x-two: &two
  workload: dbench
  metric: bandwidth
  where: {clients: 2}
  compare: {filesystem: [fast, full]}
  published: 70.87 against 33.32 MB/s

x-ten: &ten
  <<: *two
  where: {clients: 10}
  published: 110.12 against 90.48 MB/s

claims:
  fs_mark-gains:
    <<: *fs_mark
    says: Fast commits speed up fs_mark with 8 threads.
    expect: better
  dbench-2-gains:
    <<: *two
    says: They speed up dbench with 2 clients.
    expect: better
  dbench-10-gains:
    <<: *ten
    says: They speed up dbench with 10 clients.
    expect: better
  # The same three, at the published size.
  fs_mark-gains-by:
    <<: *fs_mark
    says: fs_mark with 8 threads becomes about 2.9 times as fast.
    expect: {ratio: [2.54, 3.36]}
  dbench-2-gains-by:
    <<: *two
    says: dbench with 2 clients becomes about 2.1 times as fast.
    expect: {ratio: [1.85, 2.45]}
  dbench-10-gains-by:
    <<: *ten
    says: dbench with 10 clients becomes about 1.2 times as fast.
    expect: {ratio: [1.06, 1.4]}
