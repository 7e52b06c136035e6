---
title: Synchronous writes through fuse-overlayfs and through the kernel's overlay
source:
  title: Mount with fuse-overlayfs is about 7x slower than mount with /usr/bin/mount
  authors: [graysky2]
  publisher: containers/fuse-overlayfs, report 390
  date: "2023-03-25"
  url: https://github.com/containers/fuse-overlayfs/issues/390
  statistic: single
guesses:
  - The upper layer is on tmpfs, since it was under /run/user.
  - fuse-overlayfs has no options beyond its folders. The report links to its own, which we could not open.
  - A ratio of 5 to 9 counts as reproduced, since the report has one run of each.
deviations:
  - The lower layer is empty, and both are mounted by root.

filesystems:
  kernel: {type: tmpfs, over: [overlay]}
  fuse:
    type: tmpfs
    over:
      - fuse:
          packages: [fuse-overlayfs]
          run: |
            cd "$FSRIG_LOWER"
            mkdir -p lower upper work
            exec fuse-overlayfs -f -o lowerdir=lower,upperdir=upper,workdir=work "$FSRIG_UPPER"
workloads:
  write:
    tool: command
    env: {blocks: 4024}
    run: dd if=/dev/zero of=file bs=1M count="$blocks" oflag=sync
    metrics:
      write_time: {pattern: 'copied, (\S+) s', unit: s, better: lower}

scales:
  quick:
    rounds: 6
    workloads:
      write: {env: {blocks: 128}}

claims:
  fuse-is-slower:
    metric: write_time
    compare: {filesystem: [fuse, kernel]}
    expect: much-worse
  about-seven-times:
    metric: write_time
    compare: {filesystem: [fuse, kernel]}
    expect: {ratio: [5, 9]}
    published: 4.46 against 0.66 s
