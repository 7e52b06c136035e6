---
argument_specs:
  main:
    short_description: Deploy a patched fio under its own prefix
    description:
      - By default every host gets the release that C(roles/fio/defaults/main.yml) pins. It is built once for each
        source, list of patches and platform, and the build is kept on the control node.
      - Sets C(tools_installed.fio), with the path, version, checksum and patches.
      - C(fsrig_prefix/bin/fio) is a link to the build that was deployed last.
    examples: |
      - hosts: all
        become: true
        gather_facts: false
        roles:
          - fsrig.testbed.fio
        tasks:
          - ansible.builtin.debug:
              var: tools_installed.fio.path
    options:
      fio_version:
        description: The release to fetch and build, in quotes. Set C(fio_version_sha256) with it.
        type: str
      fio_version_sha256:
        description: The SHA-256 of that release's C(.tar.gz).
        type: str
      fio_keep_files_patch:
        description: The patch that C(fio_keep_files) applies, as a name in C(roles/fio/files) or an absolute path.
        type: str
      fio_tarball:
        description: A tarball of fio's sources, as a path on the control node or an address.
        type: str
        default: ""
      fio_sha256:
        description: The SHA-256 of C(fio_tarball). An address needs it.
        type: str
        default: ""
      fio_git_url:
        description: A git repository of fio's sources that the control node can reach.
        type: str
        default: ""
      fio_git_ref:
        description: The branch, tag or commit of C(fio_git_url). A branch or tag is looked up on every run.
        type: str
        default: HEAD
      fio_patches:
        description: Patch files on the control node, applied in order with C(patch -p1).
        type: list
        elements: path
        default: []
      fio_keep_files:
        description: Apply fsrig's patch, which stops the libpmem engine from refilling its files at every start.
        type: bool
        default: true
      fio_system:
        description: Use the fio on the host's PATH, installing the distribution's package, and build nothing.
        type: bool
        default: false
      fio_needs_libpmem:
        description:
          - Refuse a fio without the libpmem engine or its fence fix. A study that uses the engine does so anyway.
        type: bool
        default: false
