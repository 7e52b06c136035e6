---
galaxy_info:
  author: The fsrig developers
  description: List every problem with a host's targets before anything is changed
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: [fsrig.testbed.fsrig]
