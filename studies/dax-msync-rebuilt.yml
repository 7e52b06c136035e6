---
title: msync on DAX, on kernels with and without huge mappings
question: Does a kernel built without FS_DAX_PMD flush less for an msync, and is it faster?
x-manual: >-
  It builds two kernels, and needs `-e fsrig_allow_reboot=true`. To test a fix, add it as a third kernel in
  a copy of the study. The fix must keep the tracepoint `dax_writeback_one`.

source:
  title: An Investigation of Performance Problems with msync() System Calls on Filesystem DAX
  authors: [Satoshi Iwata]
  publisher: a poster
  hardware:
    storage: Intel Optane DC Persistent Memory
    software: ext4, fio 3.23
  kernel: 5.4.0, and the same without CONFIG_FS_DAX_PMD
  statistic: single

needs: {dax: true}

guesses:
  - ext4 is made with its defaults.
  - fio runs one job, for 30 s after a 5 s ramp. Its msync is the mmap engine with direct=1.
  - The option has no prompt, and the poster does not say how it was turned off. A patch gives it one.
  - The poster gives no figures. Much is taken as a factor of 1.5 or more.

deviations:
  - The source is Debian's Linux 6.1, with the host's own config cut down to the modules in use.
  - ext4 aligns a file to 2 MiB only by luck, so on both kernels the file is allocated until it is aligned.
  - fio is the version that fsrig deploys, not 3.23.

filesystems:
  ext4: {type: ext4, mount: dax}

kernels:
  pmd: {source: debian, patches: patches/dax-pmd-prompt.patch, config: {FS_DAX_PMD: y}}
  no-pmd: {source: debian, patches: patches/dax-pmd-prompt.patch, config: {FS_DAX_PMD: n}}

workloads:
  stores:
    tool: fio
    monitors: [msync]
    options:
      ioengine: mmap
      rw: randwrite
      bs: 4k
      size: 100m
      direct: 1
      aligned: true
      time_based: 1
      ramp_time: 5
      runtime: 30

scales:
  published: {rounds: 6}
  quick:
    workloads:
      stores:
        options: {ramp_time: 1, runtime: 3}
  smoke:
    # A verdict on a mechanism takes three rounds too.
    rounds: 3
    workloads:
      stores:
        options: {size: 8m, ramp_time: 0, runtime: 100ms}

figures:
  - {title: 4 KiB random stores with msync, metric: iops, x: kernel, log: true}
  - {title: What a 4 KiB msync flushes, metric: flushed_per_msync, x: kernel, log: true}

claims:
  flushes-512-times:
    says: With FS_DAX_PMD, a 4 KiB msync flushes 512 times what was asked.
    metric: flushed_per_msync
    where: {kernel: pmd}
    expect: {value: [2097152, 2097152]}
    published: 512 times
  flushes-what-was-asked:
    says: Without it, a 4 KiB msync flushes 4 KiB.
    metric: flushed_per_msync
    where: {kernel: no-pmd}
    expect: {value: [4096, 4096]}
  faster-without:
    says: In fio, msync is much faster on the kernel without it.
    metric: iops
    compare: {kernel: [no-pmd, pmd]}
    expect: much-better
