---
title: ext4 against XFS on a RAID server
question: >-
  On a large array, which of ext4 and XFS is better for administration, files and databases?
x-manual: >-
  Any target works; `quick` needs about 5 GiB. Only `published` has files larger than the RAM, so at other
  scales expect the flag `cached`, and no verdict on `random-read-cached`.

source:
  title: "EXT4 vs XFS: large volumes with low-end RAID controller"
  date: "2011"
  hardware:
    machine: Dell R510
    cpu: 2 Xeon E5620 at 2.4 GHz, 8 cores in all, no SMT
    memory: 32 GB
    storage: >-
      Ten 2 TB SATA disks of 7,200 rpm in RAID 10 (five data disks, 64 KiB chunk), on a PERC H200
      that has no cache and turns off those of the disks
    write_cache: write through
  kernel: that of Red Hat Enterprise Linux 6.0
  statistic: mean
  repeats: 3

guesses:
  - >-
    bonnie++ has its default sizes (twice the RAM, 16,384 empty files), and its synchronous mode is -b.
    Its normal mode gets more files, since it cannot time a phase under half a second.
  - sysbench fileio has 128 files of twice the RAM in all, one thread, and 10,000 random requests.
  - >-
    Random writes fragmented the source's files heavily, which overwrites cannot do. So speed is
    measured on written files, and fragmentation on sparse ones.
  - The source does not say whether cat found the files cached, so both cases are measured and judged.
  - Database tests have 8 clients, and sysbench's query tests last 60 s. Buffers have the servers' default sizes.
  - sysbench's table is InnoDB, and sql-bench's tables are MyISAM, the defaults of those versions.
  - >-
    No chart survives, so the source's words set the bounds. "Much" and "far" are at least 1.5 times, and
    "slightly" is up to 1.25 times. "Perfect" is at most 1.05 fragments a file, and "heavy" is at least 10.

deviations:
  - >-
    Barriers stay on for both filesystems, because XFS has refused nobarrier since Linux 4.19. On a
    device with no volatile cache, like the source's, that makes no difference.
  - >-
    The source asserts the cost of barriers without measuring it. Here synchronous random writes run
    with and without the device's cache flushes, which are switched below both filesystems.
  - >-
    mkfs is aligned to the target's own geometry, not to 5 disks of 64 KiB. It is also given a UUID.
  - >-
    mkfs.ext4 leaves its inode tables unwritten, as the source's command does today; the source's own
    version may still have written them. ext4 is mounted with noinit_itable, so no sample meets that work.
  - fsck is xfs_repair -n and e2fsck -fn, since fsck.xfs does nothing and e2fsck skips a clean filesystem.
  - The tree is Debian's Linux 6.1, not 2.6.36.4. It is decompressed beforehand, and only the target is synced.
  - bonnie++'s byte-at-a-time tests, which measure the CPU, are left out.
  - sysbench reads make one pass on an empty cache. Random reads also run straight after the writes.
  - >-
    The programs are the host's: MariaDB for MySQL 5.1, and later versions than PostgreSQL 8.4,
    bonnie++ 1.96 and sysbench 0.4, whose simple and complex are oltp_point_select and oltp_read_write.
  - >-
    InnoDB goes through the page cache, as in MySQL 5.1, and not by MariaDB's direct I/O. Its buffer pool
    and log keep MariaDB's default sizes, which are larger than those of MySQL 5.1.
  - sysbench picks rows uniformly, since its default crowds on a few and then waits for deadlocks.
  - sql-bench's tests run singly and are timed from outside. Its transactions test, which MyISAM skips, is left out.

filesystems:
  xfs: {type: xfs}
  # This is mkfs.ext4's default, which fsrig otherwise turns off.
  ext4: {type: ext4, mkfs: -E lazy_itable_init=1}

# As written, these are the published sizes. An estimate is a rough time on the source's array.
workloads:
  mkfs: {tool: mkfs, block: fresh}
  fsck: {tool: fsck, block: fresh, estimate: 5m, timeout: 4h}
  bonnie:
    tool: bonnie
    matrix: {mode: [normal, sync]}
    options: {size: {of: ram, times: 2}, files: 0}
    estimate: 15m
    timeout: 12h
  files: {tool: bonnie, options: {size: 0, files: 262144}, estimate: 2m, timeout: 4h}
  sync-files: {tool: bonnie, options: {size: 0, files: 16384, mode: sync}, estimate: 20m, timeout: 8h}
  sequential:
    tool: sysbench-fileio
    block: fresh
    matrix: {mode: [normal, sync]}
    options: {access: sequential, bs: 2m, size: {of: ram, times: 2}, files: 128}
    estimate: 15m
    timeout: 12h
  random:
    tool: sysbench-fileio
    matrix: {mode: [normal, sync]}
    options: {access: random, bs: 4k, size: {of: ram, times: 2}, files: 128, requests: 10000}
    estimate: 15m
    timeout: 12h
  sparse:
    tool: sysbench-fileio
    block: fresh
    matrix: {mode: [normal, sync]}
    options: {access: sparse, bs: 4k, size: 2g, files: 128, requests: 10000}
    estimate: 5m
    timeout: 4h
  barriers:
    tool: barriers
    options: {bs: 4k, size: 2g, files: 128, requests: 2500}
    estimate: 3m
    timeout: 4h
  untar: {tool: untar, block: fresh, estimate: 5m, timeout: 4h}
  mariadb:
    tool: sysbench-oltp
    options: {database: mariadb, buffered: true, rows: 10000000, threads: 8, runtime: 60}
    estimate: 10m
    timeout: 8h
  sql-bench: {tool: sql-bench, options: {engine: myisam}, estimate: 20m, timeout: 8h}
  postgresql:
    tool: sysbench-oltp
    options: {database: postgresql, rows: 100000, threads: 8, runtime: 60}
    estimate: 130s
    timeout: 1h
  pgbench: {tool: pgbench, options: {scale: 1000, clients: 8, transactions: 1000}, estimate: 10m, timeout: 8h}

scales:
  published: {rounds: 6}
  quick:
    workloads:
      fsck: {estimate: 40s}
      bonnie: {options: {size: &part {of: target, times: 0.25, max: 4g}, seeks: 50000}, estimate: 60s}
      files: {options: {files: 196608}, estimate: 30s}
      sync-files: {options: {files: 8192}, estimate: 30s}
      sequential: {options: {size: *part}, estimate: 30s}
      random: {options: {size: *part, requests: 5000}, estimate: 30s}
      sparse: {options: {size: *part, requests: 5000}, estimate: 15s}
      barriers: {options: {size: 256m, requests: 1000}, estimate: 15s}
      untar: {estimate: 60s}
      mariadb: {options: {rows: 1000000, threads: cores, runtime: 10}, estimate: 45s}
      sql-bench: {options: {small: true}, estimate: 30s}
      postgresql: {options: {threads: cores, runtime: 10}, estimate: 25s}
      pgbench: {options: {scale: 30, clients: 8}, estimate: 20s}
  # One block for each filesystem.
  smoke:
    rounds: 1
    workloads:
      mkfs: {block: shared}
      fsck: &part-of-tree {block: shared, options: {tree: kernel-tree-part}, estimate: 1s, timeout: 10m}
      untar: *part-of-tree
      bonnie: {options: {size: 32m, seeks: 1000}, estimate: 5s, timeout: 10m}
      files: &one-k {options: {files: 1024}, estimate: 1s, timeout: 10m}
      sync-files: *one-k
      sequential: {block: shared, options: {size: 16m, files: 4}, estimate: 1s, timeout: 10m}
      random: {options: &few {size: 16m, files: 4, requests: 200}, estimate: 1s, timeout: 10m}
      sparse: {block: shared, options: *few, estimate: 1s, timeout: 10m}
      barriers: {options: {size: 4m, files: 4, requests: 50}, estimate: 1s, timeout: 10m}
      mariadb: {options: &tiny {rows: 5000, threads: 2, runtime: 1}, estimate: 5s, timeout: 10m}
      sql-bench: {options: {small: true, tests: create}, estimate: 3s, timeout: 10m}
      postgresql: {options: *tiny, estimate: 4s, timeout: 10m}
      pgbench: {options: {scale: 1, clients: 2, transactions: 100}, estimate: 2s, timeout: 10m}

figures:
  - {title: Time to make the filesystem, workload: mkfs, metric: mkfs_time}
  - {title: Time to check the filesystem, workload: fsck, metric: fsck_time}
  - title: bonnie++ sequential speed
    workload: bonnie
    metrics: [write_bandwidth, rewrite_bandwidth, read_bandwidth]
    panels: [mode]
  - title: bonnie++ CPU use, by its own count
    workload: bonnie
    metrics: [write_cpu, rewrite_cpu, read_cpu]
    panels: [mode]
  - {title: The host's CPU load under bonnie++, workload: bonnie, metric: cpu_load, panels: [mode]}
  - {title: bonnie++ random seeks, workload: bonnie, metric: seek_rate, panels: [mode]}
  - title: bonnie++ files created and deleted
    workload: files
    metrics: &file-rates [create_rate, delete_rate, random_create_rate, random_delete_rate]
    # The text of the article gives only this value, as "~2500".
    published: [{filesystem: xfs, create_rate: 2500}]
  - {title: bonnie++ files created and deleted synchronously, workload: sync-files, metrics: *file-rates}
  - title: sysbench sequential speed, 2 MiB blocks
    workload: sequential
    metrics: [write_bandwidth, read_bandwidth]
    panels: [mode]
  - title: sysbench random speed, 4 KiB blocks
    workload: random
    metrics: [write_bandwidth, read_bandwidth, warm_read_bandwidth]
    panels: [mode]
  - title: Synchronous writes with and without barriers
    workload: barriers
    metrics: [barrier_bandwidth, no_barrier_bandwidth]
  - title: Unpacking and reading a kernel tree
    workload: untar
    metrics: [untar_time, sync_time, warm_cat_time, cold_cat_time]
  - {title: MariaDB prepare, workload: mariadb, metric: prepare_time}
  - {title: MariaDB queries, workload: mariadb, metrics: [simple_rate, complex_rate]}
  - {title: sql-bench in all, workload: sql-bench, metric: total_time}
  - title: sql-bench by test
    workload: sql-bench
    metrics:
      [atis_time, alter_table_time, big_tables_time, connect_time, create_time, insert_time, select_time,
       wisconsin_time]
  - {title: PostgreSQL prepare, workload: postgresql, metric: prepare_time}
  - {title: PostgreSQL queries, workload: postgresql, metrics: [simple_rate, complex_rate]}
  - {title: pgbench initialisation, workload: pgbench, metric: init_time}
  - {title: pgbench transactions, workload: pgbench, metric: transaction_rate}
  - {title: Fragments after untar, workload: untar, metric: fragments}
  - {title: Fragments after sequential writes, workload: sequential, metric: fragments, panels: [mode]}
  - {title: Fragments after random writes, workload: sparse, metric: fragments, panels: [mode]}

x-expectations:
  - &same {compare: {filesystem: [xfs, ext4]}, expect: same}
  - &xfs-better {compare: &xfs {filesystem: [xfs, ext4]}, expect: better}
  - &ext4-better {compare: &ext4 {filesystem: [ext4, xfs]}, expect: better}
  - &xfs-much-better {compare: *xfs, expect: much-better}
  - &ext4-much-better {compare: *ext4, expect: much-better}

claims:
  mkfs:
    says: XFS is made far faster than ext4.
    workload: mkfs
    metric: mkfs_time
    <<: *xfs-much-better
  fsck:
    says: XFS is checked far faster than ext4.
    workload: fsck
    metric: fsck_time
    <<: *xfs-much-better
  bonnie-write:
    says: XFS writes sequentially far faster in bonnie++.
    workload: bonnie
    metric: write_bandwidth
    each: [mode]
    <<: *xfs-much-better
  bonnie-rewrite:
    says: Both rewrite at the same speed in bonnie++.
    workload: bonnie
    metric: rewrite_bandwidth
    each: [mode]
    <<: *same
  bonnie-read:
    says: Both read at the same speed in bonnie++.
    workload: bonnie
    metric: read_bandwidth
    each: [mode]
    <<: *same
  bonnie-seeks:
    says: ext4 seeks slightly faster in bonnie++'s normal mode.
    workload: bonnie
    metric: seek_rate
    where: {mode: normal}
    compare: *ext4
    expect: slightly-better
  bonnie-sync-seeks:
    says: Both seek at the same rate in bonnie++'s synchronous mode.
    workload: bonnie
    metric: seek_rate
    where: {mode: sync}
    <<: *same
  bonnie-create:
    says: ext4 creates files far faster in bonnie++'s normal mode.
    workload: files
    metric: create_rate
    <<: *ext4-much-better
    published: about 2,500 files a second on XFS
  bonnie-delete:
    says: ext4 deletes files far faster in bonnie++'s normal mode.
    workload: files
    metric: delete_rate
    <<: *ext4-much-better
  bonnie-sync-create:
    says: XFS creates files faster in bonnie++'s synchronous mode.
    workload: sync-files
    metric: create_rate
    <<: *xfs-better
  bonnie-sync-delete:
    says: XFS deletes files faster in bonnie++'s synchronous mode.
    workload: sync-files
    metric: delete_rate
    <<: *xfs-better
  sequential-write:
    says: Both write 2 MiB blocks at the same speed.
    workload: sequential
    metric: write_bandwidth
    where: {mode: normal}
    <<: *same
  sequential-read:
    says: Both read 2 MiB blocks at the same speed.
    workload: sequential
    metric: read_bandwidth
    where: {mode: normal}
    <<: *same
  sequential-sync-write:
    says: XFS writes 2 MiB blocks faster when each is synced.
    workload: sequential
    metric: write_bandwidth
    where: {mode: sync}
    <<: *xfs-better
  sequential-sync-read:
    says: ext4 is faster at reading files that were written synchronously.
    workload: sequential
    metric: read_bandwidth
    where: {mode: sync}
    <<: *ext4-better
  ext4-sync-read:
    says: ext4 reads files faster if they were written synchronously.
    workload: sequential
    metric: read_bandwidth
    where: {filesystem: ext4}
    compare: {mode: [sync, normal]}
    expect: better
  random-write:
    says: XFS writes 4 KiB blocks at random much faster.
    workload: random
    metric: write_bandwidth
    each: [mode]
    <<: *xfs-much-better
  random-read-cached:
    says: Random reads straight after the writes gain more from the cache on XFS than on ext4.
    workload: random
    metric: warm_read_gain
    <<: *xfs-better
    published: XFS above the 5,000 KB/s that the disks allow
  barriers:
    says: Write barriers slow XFS down more than ext4.
    workload: barriers
    metric: barrier_slowdown
    compare: *xfs
    expect: worse
    published: asserted, not measured
  untar:
    says: ext4 unpacks a kernel tree faster.
    workload: untar
    metric: untar_time
    <<: *ext4-better
  untar-sync:
    says: ext4 syncs the unpacked tree faster.
    workload: untar
    metric: sync_time
    <<: *ext4-better
  warm-cat:
    says: XFS reads the tree faster from the cache.
    workload: untar
    metric: warm_cat_time
    <<: *xfs-better
  cold-cat:
    says: XFS reads the tree faster from the device.
    workload: untar
    metric: cold_cat_time
    <<: *xfs-better
  mysql-prepare:
    says: MySQL loads a table slightly faster on XFS.
    workload: mariadb
    metric: prepare_time
    compare: *xfs
    expect: slightly-better
  mysql-simple:
    says: MySQL's point selects are as fast on both.
    workload: mariadb
    metric: simple_rate
    <<: *same
  mysql-complex:
    says: MySQL's read-write transactions are as fast on both.
    workload: mariadb
    metric: complex_rate
    <<: *same
  mysql-bench:
    says: mysql-bench ends sooner on XFS.
    workload: sql-bench
    metric: total_time
    <<: *xfs-better
  postgresql-prepare:
    says: PostgreSQL loads a table much faster on ext4.
    workload: postgresql
    metric: prepare_time
    <<: *ext4-much-better
  postgresql-simple:
    says: PostgreSQL's point selects are no slower on XFS.
    workload: postgresql
    metric: simple_rate
    compare: *xfs
    expect: no-worse
  postgresql-complex:
    says: PostgreSQL's read-write transactions are much faster on ext4.
    workload: postgresql
    metric: complex_rate
    <<: *ext4-much-better
  pgbench-init:
    says: pgbench loads its tables as fast on both.
    workload: pgbench
    metric: init_time
    <<: *same
  pgbench-run:
    says: pgbench runs over twice as fast on ext4.
    workload: pgbench
    metric: transaction_rate
    compare: *ext4
    expect: {ratio: [2, null]}
    published: over 2x
  untar-fragments:
    says: Neither fragments the files of a kernel tree.
    workload: untar
    metric: fragments
    each: [filesystem]
    expect: {value: [null, 1.05]}
  sequential-fragments:
    says: XFS fragments sequentially written files less.
    workload: sequential
    metric: fragments
    each: [mode]
    <<: *xfs-better
  xfs-large-files-whole:
    says: XFS does not fragment large files that are written sequentially.
    workload: sequential
    metric: fragments
    where: {filesystem: xfs}
    each: [mode]
    expect: {value: [null, 1.05]}
    published: no fragmentation at all
  ext4-sync-fragments:
    says: ext4 fragments sequentially written files less when each write is synced.
    workload: sequential
    metric: fragments
    where: {filesystem: ext4}
    compare: {mode: [sync, normal]}
    expect: better
  random-fragments:
    says: Random writes fragment files heavily on both.
    workload: sparse
    metric: fragments
    each: [filesystem, mode]
    expect: {value: [10, null]}
