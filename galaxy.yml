---
namespace: fsrig
name: testbed
version: 0.3.0
readme: README.md
authors: [The fsrig developers]
description: Reproduce published filesystem benchmarks on your own hardware
license: [GPL-3.0-or-later]
tags: [storage, linux, infrastructure]
# Galaxy requires an address, and the project has none yet. Set it before publishing.
repository: https://example.org/fsrig
build_ignore:
  - .*
  - ansible.cfg
  - bench.yml
  - benchmarks
  - collections
  - dist
  - group_vars
  - host_vars
  - lab
  - molecule
  - playbooks/group_vars
  - playbooks/host_vars
  - results
  - tests
