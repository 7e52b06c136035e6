---
rounds: 1
filesystems: [ext4]
workloads:
  one-file: {tool: command, run: touch file}
