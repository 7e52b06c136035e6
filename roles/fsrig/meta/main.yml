---
galaxy_info:
  author: The fsrig developers
  description: Settings, facts, packages, reboots and the host's lock, shared by all roles
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
