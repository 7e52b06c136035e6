---
# The RHEL 9 family. ipmctl, Kyoto Cabinet, bonnie++ and sysbench need EPEL, and some -devel packages
# need the CRB repository. Its kernels have no btrfs.
fsrig_packages:
  xfs: [xfsprogs]
  ext4: [e2fsprogs]
  ext3: [e2fsprogs]
  btrfs: []
  ndctl: [ndctl]
  ipmctl: [ipmctl]
  mdadm: [mdadm]
  compiler: [gcc, make, glibc-devel]
  fio-build: [gcc, make, glibc-devel, patch, pkgconf-pkg-config, libpmem-devel, libaio-devel, numactl-devel, zlib-devel]
  fio-runtime: [libpmem, libaio, numactl-libs, zlib]
  fio: [fio, fio-engine-libpmem]
  libpmem: [libpmem]
  kyotocabinet: [kyotocabinet]
  kyotocabinet-build: [gcc-c++, kyotocabinet-devel, libpmem-devel]
  perf: [perf]
  bonnie: [bonnie++]
  sysbench: [sysbench]
  mariadb: [mariadb-server, mariadb]
  sql-bench: [perl, perl-DBD-MariaDB]
  postgresql: [postgresql-server, postgresql-contrib]
  xz: [xz]
fsrig_renamed: {}
