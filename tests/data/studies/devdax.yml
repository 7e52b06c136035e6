---
title: Loads and stores on a devdax device
question: Are stores slower than loads?

filesystems:
  raw: {type: none}
  xfs: {type: xfs, mount: dax}

workloads:
  mapped:
    tool: fio
    matrix: {rw: [randread, randwrite], ioengine: [dev-dax, psync]}
    options: {bs: 4k, size: 4m, runtime: 500ms}

rounds: 2

claims:
  xfs-costs-nothing:
    says: XFS is as fast as the device.
    workload: mapped
    metric: bandwidth
    each: [rw, ioengine]
    compare: {filesystem: [xfs, raw]}
    expect: same
