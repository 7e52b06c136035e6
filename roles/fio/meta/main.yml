---
galaxy_info:
  author: The fsrig developers
  description: A pinned and patched fio under its own prefix
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: [fsrig.testbed.fsrig]
