---
argument_specs:
  main:
    short_description: Make and mount a filesystem on a target
    description:
      - Builds the layers of the recipe, formats under the safety rules, mounts on fsrig_mount_root/NAME,
        and proves DAX on a file.
      - If fsrig's own filesystem matches the recipe, it is kept with its files, and needs no token.
      - Runs the storage role first if the fact storage_devices is not set, or is of other targets or another boot.
      - >-
        Sets the fact filesystem_mounted, which maps each target's name to its device, path, scratch, type,
        uuid, options, dax, wants_dax, commands, mount_command, mkfs_seconds and mkfs_counters, or to
        unsupported with a reason. Each use of the role adds to it.
    examples: |
      - hosts: all
        become: true
        gather_facts: false
        vars:
          storage_targets: [{name: scratch, kind: loop, size: 1g}]
          filesystem_recipe: {type: ext4, mount: noatime}
        roles:
          - fsrig.testbed.filesystem
        tasks:
          - ansible.builtin.debug:
              var: filesystem_mounted.scratch.path
    options:
      filesystem_target:
        description: The name of one target. Empty means every target.
        type: raw
        default: ""
      filesystem_recipe:
        description: >-
          A name in filesystem_recipes, such as ext4 or xfs-dax, or a mapping with type, mkfs, mount,
          extsize, align, count, log, vdev, properties, under and over. Empty means xfs-dax on a device with DAX,
          and xfs on any other. A target's own `filesystem` takes precedence.
        type: raw
        default: ""
      filesystem_recipes:
        description: >-
          Changes to the recipes in C(roles/filesystem/defaults/main.yml), or new ones, such as
          C({xfs-dax: {mkfs: -m reflink=0}}). Other recipes and keys stay. Studies take recipes from here too.
        type: raw
      filesystem_fresh:
        description: Whether to unmount and format again even if the filesystem is already as asked.
        type: bool
        default: false
      filesystem_persistent:
        description: >-
          Whether the mounts survive a reboot, by a line in `/etc/fstab`.
        type: bool
        default: false
      filesystem_claim_others:
        description: >-
          Whether the targets other than filesystem_target get an unmounted filesystem, if fsrig has only just
          created them. They then need no token when their turn comes, however much later.
        type: bool
        default: false
      filesystem_skip_unsupported:
        description: >-
          Whether a recipe that the kernel or the device cannot do is reported as unsupported, and not as an
          error. By default it follows filesystem_fresh.
        type: bool
  teardown:
    short_description: Unmount what fsrig mounted, and take down its layers
    description: Only for the targets in `storage_targets`, or with `fsrig_teardown_all` for all in the host's records.
    options: {}
