---
title: Small synchronous writes
filesystems:
  xfs: {type: xfs, mkfs: -m reflink=0, mount: noatime}
  ext4: {type: ext4, mount: noatime}
workloads:
  writes:
    tool: fio
    matrix: {bs: [4k, 64k], numjobs: 1..2}
    options: {ioengine: psync, rw: randwrite, size: 64m, runtime: 2, fdatasync: 1}
  mine:
    tool: command
    matrix: {files: [100, 1000]}
    run: my-test --files "$files"
    metrics:
      rate: {pattern: 'rate: ([0-9.]+)', unit: op/s, better: higher}
claims:
  xfs-writes-faster:
    says: XFS writes faster than ext4.
    workload: writes
    metric: bandwidth
    where: {bs: [4k, 64k]}
    each: [bs]
    compare: {filesystem: [xfs, ext4]}
    expect: better
    margin: 5%
