---
title: dbench without its flushes, on ext4 and tmpfs
source:
  title: "Tux3 Report: Faster than tmpfs, what?"
  authors: [Daniel Phillips]
  publisher: linux-kernel mailing list
  date: "2013-05-07"
  hardware: {processor: a VM with 2 CPUs of a Sandy Bridge at 3.4 GHz, memory: 4 GB, storage: a hard disk}
  statistic: single
guesses:
  - The trace is dbench's own without its flushes. The mail's tables have none, as Dave Chinner's reply points out.
  - The ratio of the throughputs counts as reproduced within about 15% either way.
deviations:
  - Tux3 is left out, since Linux does not have it.
  - The periodic sync is of the target alone.
  - The workload `quiet` has no periodic sync, which the dbench tool cannot run.

filesystems: [ext4, tmpfs]
x-trace: &trace grep -v '^Flush' /usr/share/dbench/client.txt > trace
workloads:
  synced:
    tool: command
    packages: [dbench]
    env: {seconds: 30}
    setup: *trace
    run: |
      dbench --directory=. --timelimit="$seconds" --loadfile="$FSRIG_SHARED/trace" 1 &
      client=$!
      while kill -0 $client 2> /dev/null; do
        sync -f .
        timeout 4 tail --pid=$client -f /dev/null || true
      done
      wait $client
    metrics:
      throughput: {pattern: '^Throughput (\S+)', unit: MB/s, better: higher}
      longest_call: {pattern: '^ \w+ +\d+ +[\d.]+ +([\d.]+)$', take: worst, unit: ms, better: lower}
  quiet:
    tool: dbench
    setup: *trace
    options: {runtime: 30, trace: $FSRIG_SHARED/trace}

scales:
  quick:
    rounds: 4
    workloads:
      synced: {env: {seconds: 2}}
      quiet: {options: {runtime: 2}}

claims:
  tmpfs-leads:
    workload: synced
    metric: throughput
    compare: {filesystem: [tmpfs, ext4]}
    expect: {ratio: [1.25, 1.7]}
    published: 1489 against 1018 MB/s
  ext4-stalls:
    workload: synced
    metric: longest_call
    compare: {filesystem: [ext4, tmpfs]}
    expect: vastly-worse
    published: 1442 against 1.8 ms
  ext4-renames-slower:
    workload: quiet
    metric: rename.latency_mean
    compare: {filesystem: [ext4, tmpfs]}
    expect: worse
    published: 11 against 7 microseconds
