title: Two command lines
rounds: 3
kernels:
  stock: {}
  no-thp: {args: transparent_hugepage=never}
filesystems: [xfs, ext4]
workloads:
  thp:
    tool: command
    run: 'touch f; echo "on: $((1 + $(grep -c "\[always" /sys/kernel/mm/transparent_hugepage/enabled)))"'
    metrics: {mode: {pattern: 'on: ([0-9]+)', unit: modes, better: higher}}
claims:
  differs: {metric: mode, compare: {kernel: [stock, no-thp]}, expect: better}
  alike: {metric: elapsed, compare: {filesystem: [xfs, ext4]}, expect: same}
