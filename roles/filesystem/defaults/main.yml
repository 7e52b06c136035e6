---
filesystem_target: ""
filesystem_recipe: ""
filesystem_fresh: false
filesystem_persistent: false
filesystem_claim_others: false
filesystem_skip_unsupported: "{{ filesystem_fresh }}"

# Your own filesystem_recipes is merged over these, key by key, so give only what you change.
# `fsrig plan` reads them without Ansible: no templates here.
filesystem_recipes:
  # The two DAX recipes are those of Le and Berrocal Garcia De Carellan (Intel, 2021), appendix B.
  xfs-dax:
    type: xfs
    mkfs: -f -i size=2048 -d su=2m,sw=1 -m reflink=0
    mount: noatime,nodiratime,nodiscard,dax
    extsize: 2m
  ext4-dax:
    type: ext4
    mount: dax
  xfs: {type: xfs}
  ext4: {type: ext4}
  ext3: {type: ext3}
  ext2: {type: ext2}
  btrfs: {type: btrfs}
  f2fs: {type: f2fs}
  tmpfs: {type: tmpfs}
