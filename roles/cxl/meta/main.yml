---
galaxy_info:
  author: The fsrig developers
  description: Make one region of each cxl target's cards
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies:
  - fsrig.testbed.fsrig
