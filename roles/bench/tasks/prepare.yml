---
# A crash brings the host back on its own kernel and without its devices, so all of this then runs again.
# A build may fail, so it comes before any target is touched.
- name: Deploy the study's tools, programs and data
  ansible.builtin.import_role:
    name: fsrig.testbed.tools
  vars:
    tools_wanted: "{{ bench_opened.needs.tools + (['fio'] if __bench_preconditions else []) }}"
    __fio_inherited: "{{ __bench_inherited.fio | default({}) }}"

- name: Lock the host again, as the lock may expire during a build
  ansible.builtin.include_role:
    name: fsrig.testbed.fsrig
    tasks_from: hold
  when: __tools_survey.missing is truthy

- name: Set the goals of persistent memory
  ansible.builtin.include_role:
    name: fsrig.testbed.ipmctl
  when: "'pmem' in __bench_kinds"

- name: Reserve memory for memmap targets
  ansible.builtin.include_role:
    name: fsrig.testbed.memmap
  when: "'memmap' in __bench_kinds"

- name: Boot the run's kernel
  ansible.builtin.import_role:
    name: fsrig.testbed.kernel
  when: not __bench_kernel_stays

- name: Make the CXL regions
  ansible.builtin.include_role:
    name: fsrig.testbed.cxl
  when: "'cxl' in __bench_kinds"

- name: Make the namespaces
  ansible.builtin.include_role:
    name: fsrig.testbed.ndctl
  when: __bench_has_namespaces

- name: Bring up the targets
  ansible.builtin.import_role:
    name: fsrig.testbed.storage
  vars:
    # Every block erases its target, so the user's files on any of them must stop the run now.
    __storage_keep: false

- name: Install the study's packages
  ansible.builtin.import_role:
    name: fsrig.testbed.fsrig
    tasks_from: packages
  vars:
    # Between two steps of preconditioning, a target gets the label of the type none.
    fsrig_needs: "{{ bench_opened.needs.packages + (['none'] if __bench_preconditions else []) }}"

- name: Ship the study's files
  fsrig.testbed.bench_supply:
    prefix: "{{ fsrig_prefix }}"
    state_dir: "{{ fsrig_state_dir }}"
  when: bench_opened.needs.dependencies and not ansible_check_mode

# In check mode, fio may not be there yet.
- name: Have the host's fio parse the study's jobs
  fsrig.testbed.bench_parse:
    tools: "{{ tools_installed | default({}) }}"
    state_dir: "{{ fsrig_state_dir }}"
  when: not ansible_check_mode

- name: Choose the CPUs
  ansible.builtin.import_role:
    name: fsrig.testbed.cpu
  vars:
    cpu_state: planned
    __cpu_inherited: "{{ __bench_inherited.cpu | default({}) }}"

- name: Record the host, compare it with a rerun's original, and plan its samples
  fsrig.testbed.bench_plan:
    facts: "{{ fsrig_host }}"
    targets: "{{ storage_devices }}"
    cpu: "{{ cpu_settings }}"
    tools: "{{ tools_installed | default({}) }}"
    packages: "{{ __bench_packages | fsrig.testbed.packages(fsrig_host, fsrig_packages, __fsrig_distribution) }}"
    kernels: "{{ __bench_kernels.kernels if bench_opened.needs.kernels else {} }}"
    given: "{{ __tools_survey.given }}"
    same: "{{ bench_same }}"
    disturbed: "{{ bench_disturbed }}"
  register: __bench_plan

- name: Write the targets that have a precondition until they are ready
  fsrig.testbed.bench_precondition:
    devices: "{{ storage_devices }}"
    tools: "{{ tools_installed }}"
    erase: "{{ storage_erase | default([]) }}"
    mount_root: "{{ fsrig_mount_root }}"
    state_dir: "{{ fsrig_state_dir }}"
  when: __bench_preconditions and not ansible_check_mode
