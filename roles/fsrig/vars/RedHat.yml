---
# The RHEL 9 family. ipmctl, Kyoto Cabinet, bonnie++, sysbench, fs_mark and dbench need EPEL, and some -devel
# packages need the CRB repository. Its kernels have no btrfs or f2fs, and a minimal install has no tar to unpack
# sources with.
fsrig_packages:
  btrfs: []
  f2fs: []
  nvdimm: []
  ndctl: [ndctl]
  cxl: [cxl-cli]
  daxctl: [daxctl]
  ipmctl: [ipmctl]
  nfs: [nfs-utils, iproute]
  crypt: [cryptsetup, device-mapper]
  mdadm: [mdadm]
  compiler: [gcc, make, glibc-devel, tar, gzip]
  fio-build:
    [gcc, make, glibc-devel, tar, gzip, patch, pkgconf-pkg-config, libpmem-devel, libaio-devel, numactl-devel, zlib-devel]
  fio-runtime: [libpmem, libaio, numactl-libs, zlib]
  fio: [fio, fio-engine-libaio, fio-engine-libpmem]
  libpmem: [libpmem]
  kyotocabinet: [kyotocabinet]
  kyotocabinet-build: [gcc-c++, kyotocabinet-devel, libpmem-devel]
  perf: [perf]
  bonnie: [bonnie++]
  sysbench: [sysbench]
  fs_mark: [fs_mark]
  dbench: [dbench]
  mariadb: [mariadb-server, mariadb]
  sql-bench: [perl, perl-DBD-MariaDB, tar, gzip]
  postgresql: [postgresql-server, postgresql-contrib]
  xz: [xz, tar]
fsrig_renamed: {}
