---
description: Takes write faults on shared file mappings, in pinned processes or threads.
packages: []
build:
  packages: [compiler]
  run: cc -O2 -Wall -pthread -o mmap-faults mmap_faults.c
  output: mmap-faults
