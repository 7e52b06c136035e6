---
# Debian 11, 12 and 13. The role loads one such file, and the user's fsrig_packages is merged over it.
fsrig_packages:
  nvdimm: []
  ndctl: [ndctl]
  cxl: [ndctl]
  daxctl: [daxctl]
  ipmctl: [ipmctl]
  nfs: [nfs-kernel-server, iproute2]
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
  fs_mark: [fsmark]
  dbench: [dbench]
  # Not mariadb-server, which would set up a system database.
  mariadb: [mariadb-server-core, mariadb-client-core]
  sql-bench: [perl, libdbd-mariadb-perl]
  postgresql: [postgresql]
  xz: [xz-utils]
# From a release on, these packages go by other names.
fsrig_renamed:
  "11": {mariadb-server-core: mariadb-server-core-10.5, mariadb-client-core: mariadb-client-core-10.5}
  "12": {mariadb-server-core-10.5: mariadb-server-core, mariadb-client-core-10.5: mariadb-client-core}
  "13": {libaio1: libaio1t64}
