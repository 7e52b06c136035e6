---
galaxy_info:
  author: The fsrig developers
  description: Make and mount XFS, ext4, ext3 or btrfs on a target, and prove DAX
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: [fsrig.testbed.fsrig]
