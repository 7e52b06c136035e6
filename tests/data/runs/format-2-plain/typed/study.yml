title: Reflink and a job
rounds: 3
filesystems:
  reflink: {type: xfs, mkfs: -m reflink=1}
  plain: {type: xfs, mkfs: -m reflink=0}
workloads:
  job: {tool: fio, job: job.fio}
  options:
    tool: fio
    options: {ioengine: psync, rw: write, bs: 64k, size: 4m, fdatasync: 1}
claims:
  free: {says: Reflink costs my job nothing., workload: job, metric: bandwidth, compare: {filesystem: [reflink, plain]}, expect: no-worse}
  same-bytes: {workload: options, metric: device_written, compare: {filesystem: [reflink, plain]}, expect: same}
