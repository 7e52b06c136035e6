---
# Debian 12 and 13. Ubuntu.yml lists only what differs there.
fsrig_packages:
  xfs: [xfsprogs]
  ext4: [e2fsprogs]
  ext3: [e2fsprogs]
  btrfs: [btrfs-progs]
  ndctl: [ndctl]
  ipmctl: [ipmctl]
  mdadm: [mdadm]
  compiler: [gcc, make, libc6-dev]
  fio-build: [gcc, make, libc6-dev, patch, pkg-config, libpmem-dev, libaio-dev, libnuma-dev, zlib1g-dev]
  fio-runtime: [libpmem1, libaio1, libnuma1, zlib1g]
  fio: [fio]
  libpmem: [libpmem1]
  kyotocabinet: [kyotocabinet-utils]
  kyotocabinet-build: [g++, libkyotocabinet-dev, libpmem-dev]
  perf: [linux-perf]
  bonnie: [bonnie++]
  sysbench: [sysbench]
  # Not mariadb-server, which would set up a system database.
  mariadb: [mariadb-server-core, mariadb-client-core]
  sql-bench: [perl, libdbd-mariadb-perl]
  postgresql: [postgresql]
  xz: [xz-utils]
# From a release on, these packages go by other names.
fsrig_renamed:
  "13": {libaio1: libaio1t64}
