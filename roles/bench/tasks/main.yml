---
- name: Open the run, where the play has not
  ansible.builtin.include_tasks: open.yml
  when: __bench_used | default(true) is truthy

- name: Leave the next use of this role to open a run of its own
  ansible.builtin.set_fact:
    __bench_used: true

- name: Lock the host
  ansible.builtin.import_role:
    name: fsrig.testbed.fsrig
    tasks_from: hold

- name: Follow the block that was left running
  ansible.builtin.include_role:
    name: fsrig.testbed.results
  vars:
    __results_resuming: true
  when: inventory_hostname in bench_opened.running

- name: Check that the study leaves the control node as it is
  fsrig.testbed.bench_retuning:
    targets: "{{ storage_targets | default([]) }}"
  when: fsrig_host.control_node

- name: Check and build the study's kernels
  ansible.builtin.include_tasks: kernels.yml
  when: bench_opened.needs.kernels

- name: Install the NVDIMM drivers, where they come apart from the kernel
  ansible.builtin.include_role:
    name: fsrig.testbed.fsrig
    tasks_from: drivers
  when: __fsrig_may_lack_drivers

- name: Check the host and its targets before anything is changed
  ansible.builtin.import_role:
    name: fsrig.testbed.preflight
  vars:
    preflight_filesystems: "{{ bench_opened.needs.filesystems }}"
    __storage_keep: false
    preflight_dax: "{{ bench_opened.needs.dax }}"
    preflight_space: "{{ bench_opened.needs.space }}"
    preflight_results: "{{ bench_opened.path }}"

- name: Provision the targets, install the tools and plan the samples
  ansible.builtin.import_tasks: prepare.yml

- name: Run the rounds, one block.yml after another
  ansible.builtin.include_role:
    name: fsrig.testbed.bench
    tasks_from: rounds
  when: not ansible_check_mode

# While a study runs there is no such line, so that the boot after a crash mounts nothing that may have caused it.
- name: Mount the last block's filesystems at boot
  fsrig.testbed.filesystem:
    state: persistent
    devices: "{{ storage_devices }}"
    state_dir: "{{ fsrig_state_dir }}"
  when: filesystem_persistent | default(false) | bool and not ansible_check_mode
