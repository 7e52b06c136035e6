---
galaxy_info:
  author: The fsrig developers
  description: Make each pmem, cxl or memmap target's region one namespace
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies:
  - fsrig.testbed.fsrig
