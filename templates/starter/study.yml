# yaml-language-server: $schema=study.schema.json
#
# Check it:  fsrig plan study.yml
# Run it:    ansible-playbook fsrig.testbed.bench -i lab
---
title: Does reflink slow down small writes on XFS?

# They take turns on the same target, each on a fresh mkfs. The names are yours to choose.
filesystems:
  reflink: {type: xfs, mkfs: -m reflink=1, mount: noatime}
  plain: {type: xfs, mkfs: -m reflink=0, mount: noatime}

# A run continues until its claims are decided, up to a cap that `fsrig plan` states. For a fixed length:
# rounds: 6

workloads:
  writes:
    tool: fio
    # Every combination is measured. Ranges work too: 1..4, 1..cores.
    matrix: {bs: [4k, 64k]}
    # Any fio options. For a job file of your own, write instead: job: my-job.fio
    # prewrite makes these overwrites. Without it they are first writes, as they are by hand.
    options: {ioengine: psync, rw: randwrite, size: 64m, runtime: 2, fdatasync: 1, prewrite: true}

  # Any program can be a workload. It runs as root, in a folder on the filesystem under test,
  # with each axis as an environment variable.
  # create:
  #   tool: command
  #   matrix: {files: [1000, 10000]}
  #   run: seq "$files" | xargs touch

claims:
  reflink-is-free:
    says: Reflink makes no difference to small synchronous writes.
    workload: writes
    metric: bandwidth
    each: [bs]  # it must hold at each block size
    compare: {filesystem: [reflink, plain]}
    expect: same  # or better, worse, no-worse, {ratio: [1.5, 1.9]}
    margin: 10%  # what counts as the same
