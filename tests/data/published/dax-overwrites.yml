---
title: ext4 overwrites on DAX that start no journal transaction
source:
  title: "[ext4] 4e8fc10115: fio.write_iops 330.6% improvement"
  authors: [kernel test robot]
  publisher: lkp mailing list
  date: "2020-09-25"
  url: https://lore.kernel.org/r/20200925071217.GO28663@shao2-debian
  hardware: {processor: 96 threads of Xeon Gold 6252, memory: 256 GB, storage: two pmem devices}
guesses:
  - The job follows lkp-tests' fio-basic, which divides test_size among the jobs and takes a share of all threads.
  - The patch was tested from a branch that may be gone. Linux 5.9 lacks it, and we take 5.10 to have it.
deviations:
  - One pmem device stands in for the two.
  - Two releases stand in for the commit and its parent.
  - The quick scale has neither kernels nor DAX, and so measures one side only.

filesystems:
  ext4: {type: ext4, mount: dax}
x-linux: &linux https://git.kernel.org/pub/scm/linux/kernel/git/torvalds/linux.git
kernels:
  before: {source: *linux, ref: v5.9}
  after: {source: *linux, ref: v5.10}
workloads:
  write:
    tool: fio
    cpus: all-threads
    options:
      rw: write
      bs: 4k
      ioengine: sync
      runtime: 200
      time_based: true
      numjobs: 50% of cores
      size: {total: 200g, divided_by: numjobs}

scales:
  quick:
    rounds: 1
    kernels: null
    filesystems: {ext4: {mount: null}}
    workloads:
      write: {options: {runtime: 1, size: {total: 16m}}}

claims:
  overwrites-gain:
    metric: write_iops
    compare: {kernel: [after, before]}
    expect: {ratio: [3.7, 5]}
    published: 11,683,335 against 2,713,004 writes a second
