title: Across an upgrade
filesystems: {xfs: {type: xfs}, ext4: {type: ext4, mount: noatime}}
workloads:
  files:
    tool: command
    matrix: {count: [7, 9]}
    host: {queue: {read_ahead_kb: 52}}
    run: |
      touch $(seq "$count")
      cd "$FSRIG_DIR/../../../.."
      echo >>begun
      if [ -e hang ] && [ "$(wc -l <begun)" = 4 ]; then echo $$ >hung; exec sleep 600; fi
      echo "made $(ls "$FSRIG_DIR" | wc -l)"
    metrics: {made: {pattern: 'made ([0-9]+)', unit: files, better: higher}}
