---
argument_specs:
  main:
    short_description: Deploy the programs and data that a study needs and no package supplies
    description:
      - Each tool is fetched or built once, kept in the control node's cache, and copied below C(fsrig_prefix).
      - Sets the fact C(tools_installed), with each tool's path, version, checksum and patches.
      - A tool is a folder in C(files) with a C(tool.yml). That has a C(description), the C(packages) needed to
        run the tool, and either C(build) or C(download). Package names are those of C(roles/fsrig/vars).
      - C(build) has the C(packages) needed to build, the command to C(run), and its C(output) file.
      - C(download) has C(url) and C(sha256). Or it has C(debian_package) or C(debian_source), for the version
        that Debian 12 has at the first fetch; that needs apt and C(debian-archive-keyring) on the control node.
        C(inside) picks a file within the download, C(keep) has patterns of the members to keep, and C(unpack)
        installs it as a folder, without C(strip) leading folders.
    examples: |
      - hosts: all
        become: true
        gather_facts: false
        vars:
          tools_wanted: [mmap-faults]
        roles:
          - fsrig.testbed.tools
        tasks:
          - ansible.builtin.debug:
              var: tools_installed['mmap-faults'].path
    options:
      tools_wanted:
        description:
          - Names of folders in this role's C(files), or C(fio), or C(fio-libpmem) for a fio that must have the
            libpmem engine and its fence fix. The variables of the role C(fio) choose the fio.
        type: list
        elements: str
        default: []
      tools_debian_mirror:
        description:
          - The Debian mirror from which the control node fetches sources. By default it is the one in that
            machine's apt sources, or else mmdebstrap's.
        type: str
        default: ""
