---
argument_specs:
  main:
    short_description: Boot another kernel or command line for one boot
    description:
      - The host's default boot entry never changes, so the next reboot returns to its own kernel.
      - Reboots once if fsrig_allow_reboot is true, and then verifies what is running.
      - With no option set it does nothing, unless the host still runs the kernel of an earlier run.
    examples: |
      - hosts: all
        become: true
        gather_facts: false
        vars:
          kernel_args: mitigations=off
          fsrig_allow_reboot: true
        roles:
          - fsrig.testbed.kernel
    options:
      kernel_package:
        description: A kernel package as apt names it, such as linux-image-amd64/bookworm-backports, or a list.
        type: raw
        default: ""
      kernel_file:
        description: A bzImage, a .deb or the tarball of `make tar-pkg` on the control node, or a list of one kernel's .deb files.
        type: raw
        default: ""
      kernel_release:
        description: A kernel that is installed on the host, as uname -r names it.
        type: str
        default: ""
      kernel_source:
        description: >-
          A kernel to build on the control node: a git tree, a folder, a tarball, or `debian` for the source
          package of Debian 12. With `kernel_ref`, it may be a git URL.
        type: str
        default: ""
      kernel_ref:
        description: A commit, tag or branch of that tree. Without one, a folder is built as it stands.
        type: raw
        default: ""
      kernel_patches:
        description: Patches to apply to a copy of the source, in order.
        type: raw
        default: []
      kernel_config:
        description: "Changes to the host's own config, such as `{XFS_DEBUG: n}`."
        type: dict
        default: {}
      kernel_modules:
        description: Modules to build beside those that the host has loaded, such as `xfs`.
        type: raw
        default: []
      kernel_args:
        description: Arguments to add to the command line, as a string or a list.
        type: raw
        default: ""
      kernel_args_remove:
        description: Arguments to leave out, each whole or by its name alone.
        type: raw
        default: ""
      kernel_kexec:
        description: >-
          Changes kernels by kexec, which skips the firmware, also between a study's `kernels`.
        type: bool
        default: false
  teardown:
    short_description: Return to the host's own kernel, and remove those that fsrig staged
    options: {}
