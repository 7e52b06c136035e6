---
title: Small blobs in a database and in files
source:
  title: 35% Faster Than The Filesystem
  publisher: SQLite
  date: "2017-06"
  url: https://sqlite.org/fasterthanfs.html
guesses:
  - The filesystem is ext4, as on the Ubuntu desktop for which the article gives the sizes.
  - The article calls its 35% approximate, so 15% to 60% counts as reproduced.
deviations:
  - kvtest is linked with the distribution's SQLite. The article builds it with SQLITE_DIRECT_OVERFLOW_READ.
  - The writes are left out.

programs:
  kvtest:
    source: debian:sqlite3
    packages: [libsqlite3-dev]
    build: mkdir -p "$FSRIG_PREFIX/bin" && gcc -Os test/kvtest.c -o "$FSRIG_PREFIX/bin/kvtest" -lsqlite3

filesystems: [ext4]
workloads:
  read:
    tool: command
    matrix: {store: [database, files]}
    env: {blobs: 100k}
    setup: |
      kvtest init database --count "$blobs" --size 10k --variance 2k
      kvtest export database files
    cache: warm
    run: for _ in 1 2 3 4 5; do kvtest run "$FSRIG_SHARED/$store" --count "$blobs" --blob-api; done
    after: du -s --block-size=1 "$FSRIG_SHARED/$store" | sed 's/^/takes /'
    metrics:
      read_time: {pattern: 'per BLOB read: (\S+)', take: mean, unit: us, better: lower}
      space: {pattern: 'takes (\d+)', unit: B, better: lower, mechanism: true}

scales:
  quick:
    rounds: 6
    workloads:
      read: {env: {blobs: 5k}}

claims:
  database-reads-faster:
    metric: read_time
    compare: {store: [files, database]}
    expect: {ratio: [1.15, 1.6]}
    published: about 35% faster
  files-take-more-space:
    metric: space
    compare: {store: [files, database]}
    expect: {ratio: [1.15, 1.25]}
    published: 1,228,800,000 against 1,024,512,000 bytes
