---
galaxy_info:
  author: The fsrig developers
  description: Fetch samples as they are taken, and write the report
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
