---
description: Times Kyoto Cabinet's SET, made durable by msync or by pmem_persist.
packages: [kyotocabinet, libpmem]
build:
  packages: [compiler, kyotocabinet-build]
  run: c++ -O2 -Wall -pthread -o kyoto-set kyoto_set.cc -lkyotocabinet -lpmem
  output: kyoto-set
