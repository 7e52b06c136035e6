title: Three claims and a budget
filesystems: [xfs, ext4]
workloads:
  clear:
    tool: command
    matrix: {tenths: [1, 3]}
    run: touch f; sleep 0.$tenths
  noisy:
    tool: command
    matrix: {spread: [2, 16]}
    run: 'touch f; echo "rate: $((100 + $(od -An -N2 -tu2 /dev/urandom) % spread))"'
    metrics: {rate: {pattern: 'rate: ([0-9]+)', unit: op/s, better: higher}}
claims:
  shorter: {workload: clear, metric: elapsed, compare: {tenths: [1, 3]}, expect: better}
  alike: {workload: noisy, metric: rate, compare: {filesystem: [xfs, ext4]}, each: [spread], expect: same}
  longer: {workload: clear, metric: elapsed, compare: {tenths: [3, 1]}, expect: better}
