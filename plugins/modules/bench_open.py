DOCUMENTATION = """
module: bench_open
short_description: Check the study, and name or find the run
description:
  - The first step of the role C(bench), whose variables C(bench_*) say more of each option.
  - It runs on the control node, once for all hosts, and writes only copies of the study and its sources.
author: The fsrig developers (!UNKNOWN)
options:
  study: {description: "A shipped study's name, or the path of a study or a run.", type: raw, required: true}
  scale: {description: "V(smoke), V(quick) or V(published).", type: raw, default: ''}
  only: {description: The part of the matrix to keep., type: raw, default: ''}
  rounds: {description: A fixed number of rounds., type: raw, default: ''}
  budget: {description: Wall time to stay within., type: raw, default: ''}
  run: {description: The run's name. An existing run is resumed., type: raw, default: ''}
  results: {description: Where runs are kept., type: raw, default: results}
  seed: {description: Seeds the order of filesystems and points., type: raw, default: ''}
  monitors: {description: Monitors to watch each sample in a second pass., type: raw, default: []}
  noise: {description: A filesystem to compare with itself., type: raw, default: ''}
  pool: {description: Whether the hosts share the rounds., type: raw, default: false}
  recipes: {description: The variable C(filesystem_recipes)., type: raw}
  cache_dir: {description: Where the sources of the study's kernels are copied to., type: str, default: ''}
  mirror: {description: A Debian mirror for the kernel source V(debian)., type: str, default: ''}
"""

EXAMPLES = """
- name: Open a run
  fsrig.testbed.bench_open:
    study: pmem-fio
    scale: smoke
  run_once: true
"""

RETURN = """
ansible_facts:
  description: The facts that are set.
  type: dict
  returned: success
  contains:
    bench_opened:
      description: >-
        The run's C(path), C(request), C(study) and C(needs), the hosts that are C(finished) or C(running),
        and the command to C(resume) it.
      type: dict
"""
