---
# Ubuntu 20.04 and later. KERNEL stands for the running kernel's release.
fsrig_packages:
  nvdimm: [linux-modules-extra-KERNEL]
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
  perf: [linux-tools-common, linux-tools-KERNEL]
  bonnie: [bonnie++]
  sysbench: [sysbench]
  fs_mark: [fsmark]
  dbench: [dbench]
  # Not mariadb-server, which would set up a system database.
  mariadb: [mariadb-server-core-10.3, mariadb-client-core-10.3]
  sql-bench: [perl, libdbd-mariadb-perl]
  postgresql: [postgresql]
  xz: [xz-utils]
# No package is named after a kernel that Ubuntu did not build.
fsrig_self_built:
  nvdimm: []
  perf: [linux-tools-generic]
fsrig_renamed:
  "22.04": {mariadb-server-core-10.3: mariadb-server-core-10.6, mariadb-client-core-10.3: mariadb-client-core-10.6}
  "24.04":
    libaio1: libaio1t64
    mariadb-server-core-10.6: mariadb-server-core
    mariadb-client-core-10.6: mariadb-client-core
