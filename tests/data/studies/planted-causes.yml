title: Gaps whose causes are known
rounds: 4
filesystems:
  xfs: {type: xfs}
  xfs-sync: {type: xfs, mount: sync}
  btrfs: {type: btrfs}

workloads:
  small-syncs:
    tool: fio
    filesystems: [xfs, btrfs]
    options: {rw: randwrite, bs: 4k, size: 16m, fsync: 1, runtime: 1, prewrite: true}
  appends:
    tool: fio
    filesystems: [xfs, xfs-sync]
    options: {rw: write, bs: 4k, size: 4m, end_fsync: 1, number_ios: 1024, thinktime: 10us, prewrite: true}
  cached:
    tool: fio
    filesystems: [xfs]
    matrix: {state: [cold, warm]}
    cache: $state
    options: {rw: randread, bs: 4k, size: 32m, invalidate: 0}
  limited:
    tool: fio
    filesystems: [xfs]
    matrix: {limit: [96m, none]}
    host: {memory: $limit}
    options: {rw: read, bs: 64k, size: 160m, loops: 24, invalidate: 0, fadvise_hint: 0}
  fragmented:
    tool: command
    filesystems: [xfs]
    matrix: {piece: [4096, 33554432]}
    before: |
      # Two files that grow in turns each get every other piece of the device.
      for at in $(seq 0 $piece 33554431); do
        for file in a b; do
          printf 'open -d -f %s\npwrite -q -b %d %d %d\nclose\n' $file $piece $((33554432 - piece - at)) $piece
        done
      done | xfs_io >/dev/null
    run: for pass in $(seq 10); do dd if=a of=/dev/null bs=1M iflag=direct; done

claims:
  copy-on-write: {workload: small-syncs, metric: iops, compare: {filesystem: [xfs, btrfs]}, expect: better}
  sync-mount:
    workload: appends
    metric: bandwidth
    compare: {filesystem: [xfs-sync, xfs]}
    expect: same
    since: Nothing that <b>we</b> know of.
  cold-cache: {workload: cached, metric: iops, compare: {state: [warm, cold]}, expect: better}
  memory-limit: {workload: limited, metric: bandwidth, compare: {limit: [none, 96m]}, expect: better}
  fragments: {workload: fragmented, metric: elapsed, compare: {piece: [33554432, 4096]}, expect: better}
  amplified:
    workload: small-syncs
    metric: write_amplification
    compare: {filesystem: [xfs, btrfs]}
    expect: better
