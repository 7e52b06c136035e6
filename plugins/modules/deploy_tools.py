DOCUMENTATION = """
module: deploy_tools
short_description: Fetch, build and copy the programs that a study needs
description:
  - The control node's side of the roles C(fio) and C(tools). It needs the facts of M(fsrig.testbed.host).
  - Call it first to look, then install RV(packages), then call it with O(install).
author: The fsrig developers (!UNKNOWN)
options:
  wanted:
    description: V(fio), V(fio-libpmem), or names of folders in the C(files) of the role C(tools).
      The role C(bench) adds one name for all of its study's programs and data.
    type: list
    elements: str
    required: true
  install: {description: Those to install. Without any it only looks., type: list, elements: str, default: []}
  fio:
    description: Which fio. The variables of the role C(fio) say more.
    type: dict
    required: true
    suboptions:
      version: {description: The release to build by default., type: str}
      version_sha256: {description: That release's checksum., type: str}
      tarball: {description: A path on the control node or an address., type: str}
      sha256: {description: The tarball's checksum., type: str}
      git_url: {description: A git repository of fio's sources., type: str}
      git_ref: {description: "Its branch, tag or commit.", type: str}
      commit: {description: The commit that the tarball was made from., type: str}
      patches: {description: Patch files on the control node., type: list, elements: path}
      keep_files: {description: Whether to patch the libpmem engine., type: bool}
      keep_files_patch: {description: That patch., type: str}
      system: {description: Whether to use the fio on the host's PATH., type: bool}
  prefix: {description: Where the tools are put on the host., type: str, required: true}
  state_dir: {description: Where fsrig keeps its records on the host., type: str, required: true}
  cache_dir: {description: Where the control node keeps downloads and builds., type: path, required: true}
  mirror: {description: The Debian mirror from which sources are fetched., type: str, default: ''}
  sysroot: {description: "The lab VM's root on the control node, to build in.", type: path, default: ''}
"""

EXAMPLES = """
- name: Look for fio
  fsrig.testbed.deploy_tools:
    wanted: [fio]
    fio: {}
    prefix: /opt/fsrig
    state_dir: /var/lib/fsrig
    cache_dir: ~/.cache/fsrig
"""

RETURN = """
missing: {description: The tools to install., type: list, elements: str, returned: without O(install)}
packages:
  description: What the host needs to build and run them, as C(fsrig_needs) takes it.
  type: list
  elements: str
  returned: without O(install)
runtime: {description: Those needed to run them., type: list, elements: str, returned: without O(install)}
given: {description: "The user's own files, by checksum.", type: dict, returned: without O(install)}
ansible_facts:
  description: The facts that are set.
  type: dict
  returned: unless it would install in check mode
  contains:
    tools_installed: {description: "Each tool's C(path), version, checksum and patches.", type: dict}
"""
