---
# The steps up to the filesystems. A role with nothing to do skips its tasks.
- name: Look at the host first, for any step that touches storage
  tags: [always, preflight]
  when: __fsrig_chosen.steps is not subset(['kernel', 'tools', 'fio', 'results'])
  block:
    - name: Install the NVDIMM drivers, where they come apart from the kernel
      ansible.builtin.include_role: {name: fsrig.testbed.fsrig, tasks_from: drivers}
      when: __fsrig_may_lack_drivers

    - name: Check the host and its targets before anything is changed
      ansible.builtin.import_role: {name: fsrig.testbed.preflight}

- name: Set the goals of persistent memory
  ansible.builtin.import_role: {name: fsrig.testbed.ipmctl}
  tags: ipmctl

- name: Reserve memory for memmap targets
  ansible.builtin.import_role: {name: fsrig.testbed.memmap}
  tags: memmap

- name: Boot the kernel that is asked for
  ansible.builtin.import_role: {name: fsrig.testbed.kernel}
  tags: kernel

- name: Make the CXL regions
  ansible.builtin.import_role: {name: fsrig.testbed.cxl}
  tags: cxl

- name: Make the namespaces
  ansible.builtin.import_role: {name: fsrig.testbed.ndctl}
  tags: ndctl

- name: Bring up the targets
  ansible.builtin.import_role: {name: fsrig.testbed.storage}
  tags: storage

- name: Deploy the tools in tools_wanted
  ansible.builtin.include_role: {name: fsrig.testbed.tools, apply: {tags: tools}}
  when: tools_wanted | default([]) is truthy
  tags: tools

- name: Deploy fio, if its tag asks for it
  ansible.builtin.include_role: {name: fsrig.testbed.fio, apply: {tags: fio}}
  when: "'fio' in ansible_run_tags"
  tags: fio
