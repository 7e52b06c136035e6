---
title: Creating 50 million empty files
source:
  title: "[BUG 3.0-rc1] oops during file removal, severe lock contention"
  authors: [Dave Chinner]
  publisher: linux-btrfs mailing list
  date: "2011-06-02"
  url: https://lore.kernel.org/r/20110602011139.GP561@dastard
  hardware: {processor: a VM with 8 CPUs, memory: 4 GB, storage: 16 TB on a stripe of 12 disks}
  kernel: 3.0-rc1
guesses:
  - Every filesystem has its defaults. The mail gives no options.
  - A published ratio counts as reproduced within about 15% either way.
deviations:
  - The removal of the files is left out. The mail has no figure for it.

filesystems: [xfs, ext4, btrfs]
workloads:
  create:
    tool: fs_mark
    block: fresh
    options: {threads: 8, own_folders: true, files: 100000, passes: 63, size: 0, sync: never, subfolders: 10000}

scales:
  quick:
    rounds: 6
    workloads:
      create: {options: {files: 250, passes: 6}}

claims:
  xfs-over-ext4:
    metric: file_rate
    compare: {filesystem: [xfs, ext4]}
    expect: {ratio: [1.25, 1.7]}
    published: about 110,000 against 75,000 files/s
  ext4-over-btrfs:
    metric: file_rate
    compare: {filesystem: [ext4, btrfs]}
    expect: {ratio: [1.4, 1.95]}
    published: about 75,000 against 45,000 files/s
  btrfs-ends-behind:
    says: btrfs is behind XFS in the last pass. The mail reports lock contention that grows to the end.
    metric: last_pass.file_rate
    compare: {filesystem: [btrfs, xfs]}
    expect: worse
