---
galaxy_info:
  author: The fsrig developers
  description: Pin work to a target's NUMA node, tune the CPUs and put them back
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: [fsrig.testbed.fsrig]
