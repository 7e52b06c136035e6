---
# Ubuntu 20.04 and later, where it differs from Debian.yml. KERNEL stands for the running kernel's release.
fsrig_packages:
  perf: [linux-tools-common, linux-tools-KERNEL]
  mariadb: [mariadb-server-core-10.3, mariadb-client-core-10.3]
fsrig_renamed:
  "22.04": {mariadb-server-core-10.3: mariadb-server-core-10.6, mariadb-client-core-10.3: mariadb-client-core-10.6}
  "24.04":
    libaio1: libaio1t64
    mariadb-server-core-10.6: mariadb-server-core
    mariadb-client-core-10.6: mariadb-client-core
