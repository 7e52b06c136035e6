---
description: MariaDB's benchmark suite, once packaged as mysql-bench.
packages: [sql-bench]
download:
  debian_source: mariadb
  keep: ["*/sql-bench"]
  unpack: true
  strip: 2
