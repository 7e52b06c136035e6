---
galaxy_info:
  author: The fsrig developers
  description: Start a QEMU VM with emulated NVDIMMs on the control node
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
# Role fsrig reads the host, which does not exist until this role has run.
dependencies: []
