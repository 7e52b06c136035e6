---
galaxy_info:
  author: The fsrig developers
  description: Run a study's rounds of blocks through the detached runner
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
