---
galaxy_info:
  author: The fsrig developers
  description: Turn targets into block devices, without ever losing a user's data
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: [fsrig.testbed.fsrig]
