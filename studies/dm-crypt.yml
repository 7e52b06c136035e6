---
title: dm-crypt and its work queues on a ramdisk
question: What does dm-crypt cost, and how much of that is its queueing?
x-manual: >-
  Use a `brd` target of 4 GiB, as the source did; the claims on the size of a difference are tested only there.
  The flags that bypass the queues need Linux 5.9 and cryptsetup 2.3.4.

source:
  title: Speeding up Linux disk encryption
  authors: [Ignat Korchagin]
  publisher: Cloudflare
  date: "2020-03-25"
  url: https://blog.cloudflare.com/speeding-up-linux-disk-encryption/
  hardware:
    cpu: for the null cipher, 4 cores of a 2.8 GHz Core i7 under VirtualBox
    storage: a brd ramdisk of 4 GiB
  kernel: for the null cipher, 5.8-rc2
  statistic: single

guesses:
  - >-
    The figures for the null cipher are from the author's later patch,
    lore.kernel.org/r/20200626210302.1813-1-ignat@cloudflare.com. We take its jobs to be sequential, with psync
    and one process, like the job in the post.
  - The post's job runs for 60 s at the published scale.
  - dm-crypt works on sectors of 512 B, as under LUKS1.
  - A published ratio counts as reproduced within about 15% either way.

deviations:
  - The LUKS header is on the device and not in a file, so the jobs cover 90% of the device.
  - The device is written before it is measured, because a ramdisk allocates each page at its first write.
  - >-
    The post doubled its throughput with a flag and a synchronous AES module that never reached Linux. We use the two
    flags that Linux 5.9 gained in their place, and the kernel's own AES.
  - fio is newer than the post's 2.16.

filesystems:
  raw: {type: none}
  luks: {type: none, under: [{crypt: &aes {cipher: aes-xts-plain64, key_size: 256}}]}
  same-cpu: {type: none, under: [{crypt: {<<: *aes, flags: same_cpu_crypt}}]}
  crypt-cpus: {type: none, under: [{crypt: {<<: *aes, flags: submit_from_crypt_cpus}}]}
  no-queues: {type: none, under: [{crypt: {<<: *aes, flags: [no_read_workqueue, no_write_workqueue]}}]}
  # The null cipher encrypts nothing, which leaves the cost of dm-crypt itself.
  queued: {type: none, under: [{crypt: &clear {format: plain, cipher: "capi:ecb(cipher_null)"}}]}
  no-read-q: {type: none, under: [{crypt: {<<: *clear, flags: no_read_workqueue}}]}
  no-write-q: {type: none, under: [{crypt: {<<: *clear, flags: no_write_workqueue}}]}

x-job: &job
  ioengine: psync
  bs: 4k
  direct: true
  prewrite: true
  size: {of: target, times: 0.9, max: 4g}

workloads:
  aes:
    tool: fio
    filesystems: [raw, luks, same-cpu, crypt-cpus, no-queues]
    options: {<<: *job, rw: readwrite, runtime: 60}
  null-cipher:
    tool: fio
    filesystems: [raw, queued, no-read-q, no-write-q]
    matrix: {rw: [read, write]}
    options: {<<: *job, runtime: 180}

scales:
  published: {rounds: 6}
  quick:
    workloads:
      aes: &quick
        options: {size: {of: target, times: 0.9, max: 1g}, runtime: 4}
      null-cipher: *quick
  smoke:
    rounds: 1
    workloads:
      aes: &smoke
        options: {size: 8m, runtime: 1}
      null-cipher: *smoke

figures:
  - title: AES-XTS, mixed 4 KiB reads and writes
    workload: aes
    metric: read_bandwidth
    published:
      - {filesystem: raw, read_bandwidth: 1126 MB/s}
      - {filesystem: luks, read_bandwidth: 147 MB/s}
      - {filesystem: same-cpu, read_bandwidth: 136 MB/s}
      - {filesystem: crypt-cpus, read_bandwidth: 166 MB/s}
  - title: The null cipher, 4 KiB reads or writes
    workload: null-cipher
    metric: bandwidth
    panels: [rw]
    published:
      - {filesystem: raw, rw: read, bandwidth: 508 MiB/s}
      - {filesystem: queued, rw: read, bandwidth: 80.6 MiB/s}
      - {filesystem: no-read-q, rw: read, bandwidth: 295 MiB/s}
      - {filesystem: no-write-q, rw: read, bandwidth: 114 MiB/s}
      - {filesystem: raw, rw: write, bandwidth: 516 MiB/s}
      - {filesystem: queued, rw: write, bandwidth: 40.4 MiB/s}
      - {filesystem: no-read-q, rw: write, bandwidth: 38.9 MiB/s}
      - {filesystem: no-write-q, rw: write, bandwidth: 277 MiB/s}

x-aes: &mixed
  workload: aes
  metric: read_bandwidth

x-luks: &luks
  <<: *mixed
  compare: {filesystem: [luks, raw]}
  published: 147 against 1126 MB/s

x-reads: &reads
  workload: null-cipher
  metric: bandwidth
  where: {rw: read}
  compare: {filesystem: [no-read-q, queued]}
  published: 295 against 80.6 MiB/s

x-writes: &writes
  <<: *reads
  where: {rw: write}
  compare: {filesystem: [no-write-q, queued]}
  published: 277 against 40.4 MiB/s

claims:
  encryption-slows:
    <<: *luks
    says: dm-crypt with AES-XTS is much slower than the device below it.
    expect: much-worse
  same-cpu-changes-little:
    <<: *mixed
    says: The flag same_cpu_crypt changes the throughput by less than a quarter.
    compare: {filesystem: [same-cpu, luks]}
    expect: same
    margin: 25%
    published: 136 against 147 MB/s
  crypt-cpus-changes-little:
    <<: *mixed
    says: The flag submit_from_crypt_cpus changes the throughput by less than a quarter.
    compare: {filesystem: [crypt-cpus, luks]}
    expect: same
    margin: 25%
    published: 166 against 147 MB/s
  no-queues-gains:
    <<: *mixed
    says: Without its work queues, dm-crypt with AES-XTS is much faster.
    compare: {filesystem: [no-queues, luks]}
    expect: much-better
    published: at least twice as fast, with the post's own patches
    since: &drives Later reports from NVMe drives found little gain from the flags.
  null-cipher-slows:
    says: Even when it encrypts nothing, dm-crypt is much slower than the device, for reads and for writes.
    workload: null-cipher
    metric: bandwidth
    each: rw
    compare: {filesystem: [queued, raw]}
    expect: much-worse
    published: 80.6 against 508 MiB/s for reads, and 40.4 against 516 for writes
  reads-gain:
    <<: *reads
    says: With the null cipher, no_read_workqueue makes reads much faster.
    expect: much-better
    since: *drives
  writes-gain:
    <<: *writes
    says: With the null cipher, no_write_workqueue makes writes much faster.
    expect: much-better
    since: *drives
  # Three of them again, at the published size.
  encryption-slows-by:
    <<: *luks
    says: dm-crypt with AES-XTS reaches about 0.13 times the throughput of a ramdisk.
    expect: {ratio: [0.11, 0.15]}
    needs: &ramdisk {kinds: brd}
  reads-gain-by:
    <<: *reads
    says: On a ramdisk, no_read_workqueue makes reads about 3.7 times as fast.
    expect: {ratio: [3.18, 4.21]}
    needs: *ramdisk
  writes-gain-by:
    <<: *writes
    says: On a ramdisk, no_write_workqueue makes writes about 6.9 times as fast.
    expect: {ratio: [5.96, 7.88]}
    needs: *ramdisk
