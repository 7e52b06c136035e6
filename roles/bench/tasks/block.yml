---
# Every task here costs time in every block, even if it is skipped.
- name: Choose the next block, or wait for the rest of the pool
  fsrig.testbed.bench_next:
    boot_id: "{{ fsrig_host.boot_id }}"
    console_log: "{{ bench_console_log }}"
  register: __bench_next
  # After a crash, this turn only provisions the host again.
  when: not __bench_taken.rebooted | default(false)

- name: Stop when finished, recover from a crash, or change the kernel
  ansible.builtin.include_tasks: between.yml
  when: "'block' not in __bench_next or 'waited' in __bench_next or 'kernel' in __bench_next"

# Not an import: end_role would stop at the end of an imported role.
- name: Build the block's stack
  ansible.builtin.include_role:
    name: fsrig.testbed.filesystem
    # The targets and packages are there already.
    tasks_from: make
  vars:
    filesystem_target: "{{ __bench_next.target }}"
    __filesystem_recipe: "{{ __bench_next.recipe }}"
    __filesystem_provided: "{{ __bench_next.provided }}"
    filesystem_fresh: true
    filesystem_claim_others: true
  when: "'block' in __bench_next"

- name: Measure the block, and fetch its samples
  fsrig.testbed.bench_runner:
    block: "{{ __bench_next.block }}"
    mounted: "{{ __filesystem_result.mounted[__bench_next.target] }}"
    targets: "{{ storage_devices }}"
    tools: "{{ tools_installed | default({}) }}"
    boot_id: "{{ fsrig_host.boot_id }}"
    state_dir: "{{ fsrig_state_dir }}"
    max_failures: "{{ bench_max_failures }}"
    cpuset: "{{ bench_cpuset }}"
    console_log: "{{ bench_console_log }}"
    interval: "{{ bench_poll_interval }}"
    outage: "{{ __filesystem_result.outage | default(0) }}"
    patience: "{{ fsrig_reboot_timeout }}"
  register: __bench_taken
  when: "'block' in __bench_next"
