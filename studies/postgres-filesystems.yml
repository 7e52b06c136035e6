---
title: PostgreSQL on ext4, XFS, btrfs and ZFS
question: Which filesystem gives PostgreSQL the most transactions on striped SSDs, and the steadiest rate?
x-manual: >-
  It needs a target with six devices, or two at the `quick` and `smoke` scales, and ZFS on the host. One round
  at the published scale takes over a day. ext4 and btrfs run without barriers, as published, which is safe
  only on drives with power-loss protection.

source:
  title: Postgres vs. Linux filesystems
  authors: [Tomas Vondra]
  publisher: PGConf.EU
  date: "2023-12"
  url: https://github.com/tvondra/fsbench-results
  hardware:
    processor: Intel Core i5-2500K
    memory: 8 GB
    storage: six Intel S3700 of 100 GB, striped
  statistic: single

guesses:
  - We opened the talk's scripts and charts, but not its slides.
  - >-
    The source has no tables. The published values are our means of its charts' lines, so they are
    approximate, and the claims drawn from them are ours.
  - btrfs and ZFS are the source's runs with compression.

deviations:
  - PostgreSQL is the host's own version. The source has 16.
  - >-
    A memory limit stands in for the small machine, so that the database is four times as large as the
    memory. ZFS's own cache may reach that limit as well, which favours ZFS.
  - Only the largest of three database sizes is measured. Snapshots, LVM and the EPYC machine are left out.
  - >-
    Each sample loads a new database on a new filesystem. The source runs its read-write test after the
    read-only one and a restart of the server.
  - The source's archive command, which collects statistics on the log, is left out.
  - mkfs.ext4 writes its inode tables before any sample, and the array's geometry goes to mkfs and not to mount.
  - The database is not in a btrfs subvolume of its own.

x-md: &md
  count: 6
  under: [{md: {level: 0, chunk: 64k}}]
x-btrfs: &btrfs {type: btrfs, mount: "nobarrier,compress=lzo,nodiscard"}
x-zfs: &zfs
  type: zfs
  properties: {ashift: 12, recordsize: 8k, compression: lz4, atime: "off", xattr: sa, logbias: throughput}

filesystems:
  ext4: {<<: *md, type: ext4, mkfs: -O fast_commit, mount: "barrier=0,discard"}
  xfs: {<<: *md, type: xfs, mount: discard}
  btrfs: {<<: [*md, *btrfs]}
  btrfs-native: {<<: *btrfs, count: 6, mkfs: -d raid0 -m raid0}
  zfs: {<<: [*md, *zfs]}
  zfs-native: {<<: *zfs, count: 6}

x-options: &options
  scale: 2000
  clients: 32
  threads: 8
  runtime: 2h
  protocol: prepared
  checksums: true
  checkpoint: true
  buffers: 4g
  pg_work_mem: 32MB
  pg_checkpoint_timeout: 60min
  pg_max_wal_size: 64GB
  pg_min_wal_size: 32GB
  pg_autovacuum_vacuum_scale_factor: 0.01
  pg_autovacuum_vacuum_cost_limit: 1000

x-workload: &workload
  tool: pgbench
  block: fresh
  host: {memory: 8g}
  estimate: 130m

workloads:
  read-write:
    <<: *workload
    options: *options
  read-only:
    <<: *workload
    options: {<<: *options, read_only: true}

x-two: &two
  ext4: {count: 2}
  xfs: {count: 2}
  btrfs: {count: 2}
  btrfs-native: {count: 2}
  zfs: {count: 2}
  zfs-native: {count: 2}
x-quick: &quick
  host: {memory: 1g}
  estimate: 2m
  options: {scale: 250, runtime: 30, buffers: 512m, pg_max_wal_size: 1GB, pg_min_wal_size: 512MB}
x-smoke: &smoke
  host: null
  estimate: 10s
  options:
    {scale: 1, clients: 2, threads: 1, runtime: 8, buffers: 16m, pg_max_wal_size: 32MB, pg_min_wal_size: 32MB}

scales:
  published: {rounds: 3}
  quick:
    filesystems: *two
    workloads: {read-write: *quick, read-only: *quick}
  smoke:
    rounds: 1
    filesystems: *two
    workloads:
      read-write: *smoke
      read-only: {<<: *smoke, filesystems: [ext4]}

figures:
  - title: Read-write transactions
    workload: read-write
    metric: transaction_rate
    published:
      - {filesystem: ext4, transaction_rate: 9900}
      - {filesystem: xfs, transaction_rate: 7900}
      - {filesystem: btrfs, transaction_rate: 3900}
      - {filesystem: btrfs-native, transaction_rate: 5200}
      - {filesystem: zfs, transaction_rate: 4400}
      - {filesystem: zfs-native, transaction_rate: 4900}
  - title: How much the read-write rate varies from second to second
    workload: read-write
    metric: throughput_spread
    published:
      - {filesystem: ext4, throughput_spread: 0.09}
      - {filesystem: xfs, throughput_spread: 0.09}
      - {filesystem: btrfs, throughput_spread: 0.36}
      - {filesystem: btrfs-native, throughput_spread: 0.34}
      - {filesystem: zfs, throughput_spread: 0.09}
      - {filesystem: zfs-native, throughput_spread: 0.11}
  - title: Read-only transactions
    workload: read-only
    metric: transaction_rate
    published:
      - {filesystem: ext4, transaction_rate: 56400}
      - {filesystem: xfs, transaction_rate: 55300}
      - {filesystem: btrfs, transaction_rate: 48200}
      - {filesystem: btrfs-native, transaction_rate: 48800}
      - {filesystem: zfs, transaction_rate: 39300}
      - {filesystem: zfs-native, transaction_rate: 39400}

x-writes: &writes {workload: read-write, metric: transaction_rate}
x-spread: &spread {workload: read-write, metric: throughput_spread}
x-reads: &reads {workload: read-only, metric: transaction_rate}

claims:
  ext4-writes-fastest:
    <<: *writes
    says: ext4 runs more read-write transactions than each of the others.
    compare: {filesystem: [ext4, others]}
    expect: better
    published: 9,900 a second, against 7,900 for XFS, which is next
  xfs-far-ahead-of-btrfs:
    <<: *writes
    says: On md, XFS runs at least 1.5 times as many as btrfs.
    compare: {filesystem: [xfs, btrfs]}
    expect: much-better
    published: 7,900 against 3,900 a second
  xfs-far-ahead-of-zfs:
    <<: *writes
    says: On md, XFS runs at least 1.5 times as many as ZFS.
    compare: {filesystem: [xfs, zfs]}
    expect: much-better
    published: 7,900 against 4,400 a second
  btrfs-prefers-its-own-stripe:
    <<: *writes
    says: btrfs runs more on its own stripe than on md.
    compare: {filesystem: [btrfs-native, btrfs]}
    expect: better
    published: 5,200 against 3,900 a second
  zfs-prefers-its-own-stripe:
    <<: *writes
    says: ZFS runs more on its own stripe than on md.
    compare: {filesystem: [zfs-native, zfs]}
    expect: better
    published: 4,900 against 4,400 a second
  btrfs-is-unsteady:
    <<: *spread
    says: On md, the read-write rate varies much more on btrfs than on ext4.
    compare: {filesystem: [btrfs, ext4]}
    expect: much-worse
    published: a standard deviation of 36% of the mean, against 9%
  zfs-is-steadier-than-btrfs:
    <<: *spread
    says: On their own stripes, it varies much less on ZFS than on btrfs.
    compare: {filesystem: [zfs-native, btrfs-native]}
    expect: much-better
    published: 11% against 34%
  reads-alike:
    <<: *reads
    says: ext4 and XFS run read-only transactions equally fast.
    compare: {filesystem: [ext4, xfs]}
    expect: same
    published: 56,400 against 55,300 a second
  btrfs-reads-slower:
    <<: *reads
    says: On md, btrfs runs fewer of them than ext4.
    compare: {filesystem: [btrfs, ext4]}
    expect: worse
    published: 48,200 against 56,400 a second
  zfs-reads-slower-still:
    <<: *reads
    says: On md, ZFS runs fewer of them than btrfs.
    compare: {filesystem: [zfs, btrfs]}
    expect: worse
    published: 39,300 against 48,200 a second
