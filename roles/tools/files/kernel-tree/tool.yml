---
description: A Linux source tree, to unpack on the target.
packages: [xz]
download:
  debian_package: linux-source-6.1
  inside: usr/src/linux-source-6.1.tar.xz
