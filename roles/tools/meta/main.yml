---
galaxy_info:
  author: The fsrig developers
  description: The programs and data that a study needs and no package supplies
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: [fsrig.testbed.fsrig]
