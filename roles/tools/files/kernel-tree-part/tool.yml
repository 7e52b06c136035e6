---
description: A few hundred files of the Linux source tree, for smoke runs.
packages: []
download:
  debian_package: linux-source-6.1
  inside: usr/src/linux-source-6.1.tar.xz
  keep: ["*/fs/ext4", "*/fs/xfs"]
