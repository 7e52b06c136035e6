---
title: FUSE with and without passthrough
question: How much of FUSE's cost does passthrough remove from reads and writes?
x-manual: >-
  It needs Linux 6.9 with CONFIG_FUSE_PASSTHROUGH, as Debian 13 has; on another kernel the passthrough side is
  skipped. The source used a `brd` target of 40 GiB. The study builds its FUSE server from libfuse's source.

source:
  title: "[PATCH RESEND V11 0/7] fuse: Add support for passthrough read/write"
  authors: [Alessio Balsini]
  publisher: linux-fsdevel mailing list
  date: "2021-01-18"
  url: https://lore.kernel.org/r/20210118192748.584213-1-balsini@android.com
  hardware:
    processor: Intel Xeon W-2135
    memory: 64 GiB
    storage: a ramdisk of 40 GiB
  kernel: Linux 5.11-rc4 with the series
  statistic: mean
  repeats: 10

guesses:
  - The letter gives no options for mkfs, mount or the server, so each has its defaults.
  - fio runs one job. Reads find a written file, and writes make a new one.
  - Plain FUSE is the same server with passthrough turned off, and so with FUSE's writeback cache on.
  - A published ratio counts as reproduced within about 15% either way.

deviations:
  - Mainline's passthrough, merged in Linux 6.9, is a later design than this series.
  - The server is passthrough_hp of the libfuse that Debian 13 has, in place of the author's branch.
  - The server is changed to abort where it would silently fall back from passthrough to plain FUSE.
  - fio is 3.33 in place of 3.24, and there is no pause of a minute between runs.
  - >-
    Below the published scale, the file fits in the page cache, though each sample starts cold. Random reads
    with passthrough then came out several times faster than on ext4 itself, so judge them at the published scale.
  - The kernel build, and the reads without read-ahead, are left out.

programs:
  libfuse:
    source: debian:fuse3/trixie
    build_packages: [g++, meson]
    build: |
      sed -i 's/fs.passthrough = false;/if (fs.passthrough) abort();/' example/passthrough_hp.cc
      grep -q 'if (fs.passthrough) abort();' example/passthrough_hp.cc
      meson setup build --buildtype=release --default-library=static -Dutils=false -Dtests=false
      ninja -C build example/passthrough_hp example/printcap
      cp build/example/{passthrough_hp,printcap} "$FSRIG_PREFIX/bin"

filesystems:
  native: {type: ext4}
  fuse:
    type: ext4
    over:
      - fuse:
          run: passthrough_hp --foreground --nopassthrough "$FSRIG_LOWER" "$FSRIG_UPPER"
  passthrough:
    type: ext4
    over:
      - fuse:
          run: |
            offered=$(printcap 2>&1) || { echo "$offered" >&2; exit 1; }
            if [[ $offered != *FUSE_CAP_PASSTHROUGH* ]]; then
              echo "This kernel has no FUSE passthrough. Boot Linux 6.9 or later with CONFIG_FUSE_PASSTHROUGH." >&2
              exit 77
            fi
            passthrough_hp --foreground "$FSRIG_LOWER" "$FSRIG_UPPER"

workloads:
  file:
    tool: fio
    matrix: {rw: [read, write, randread, randwrite]}
    options: {bs: 4k, size: 35g, ioengine: sync, fsync_on_close: 1, randseed: 0}
    cache: cold

scales:
  published: {rounds: 10}
  quick:
    workloads:
      file:
        options: {size: 256m}
  smoke:
    rounds: 1
    workloads:
      file:
        options: {size: 32m}

figures:
  - title: 4 KiB reads and writes of one file
    metric: bandwidth
    x: rw
    series: filesystem
    published:
      - {filesystem: fuse, rw: read, bandwidth: 471 MiB/s}
      - {filesystem: fuse, rw: write, bandwidth: 95 MiB/s}
      - {filesystem: fuse, rw: randread, bandwidth: 25 MiB/s}
      - {filesystem: fuse, rw: randwrite, bandwidth: 76 MiB/s}
      - {filesystem: passthrough, rw: read, bandwidth: 1791 MiB/s}
      - {filesystem: passthrough, rw: write, bandwidth: 1068 MiB/s}
      - {filesystem: passthrough, rw: randread, bandwidth: 860 MiB/s}
      - {filesystem: passthrough, rw: randwrite, bandwidth: 813 MiB/s}
      - {filesystem: native, rw: read, bandwidth: 1839 MiB/s}
      - {filesystem: native, rw: write, bandwidth: 1322 MiB/s}
      - {filesystem: native, rw: randread, bandwidth: 1135 MiB/s}
      - {filesystem: native, rw: randwrite, bandwidth: 1005 MiB/s}

x-gain: &gain
  metric: bandwidth
  compare: {filesystem: [passthrough, fuse]}

claims:
  reads-gain:
    <<: *gain
    says: Passthrough speeds up sequential reads, although read-ahead already helps plain FUSE with them.
    where: {rw: read}
    expect: better
    published: 1791 against 471 MiB/s
  others-gain-much:
    <<: *gain
    says: For writes and random reads, passthrough is far ahead of plain FUSE.
    where: {rw: [write, randread, randwrite]}
    each: rw
    expect: much-better
    published: 11 to 34 times the bandwidth
  close-to-native:
    says: Passthrough has at least two thirds of the bandwidth of ext4 itself.
    metric: bandwidth
    compare: {filesystem: [passthrough, native]}
    each: rw
    expect: {ratio: [0.66, null]}
    published: 76% to 97%
  # The gains at their published size.
  read-gains-by:
    <<: *gain
    says: Sequential reads become about 3.8 times as fast.
    where: {rw: read}
    expect: {ratio: [3.3, 4.4]}
  write-gains-by:
    <<: *gain
    says: Sequential writes become about 11 times as fast.
    where: {rw: write}
    expect: {ratio: [9.8, 12.9]}
  randread-gains-by:
    <<: *gain
    says: Random reads become about 34 times as fast.
    where: {rw: randread}
    expect: {ratio: [30, 39.6]}
  randwrite-gains-by:
    <<: *gain
    says: Random writes become about 11 times as fast.
    where: {rw: randwrite}
    expect: {ratio: [9.3, 12.3]}
