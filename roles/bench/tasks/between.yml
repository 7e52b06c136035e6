---
- name: Note the last mount, for the rest of the play
  ansible.builtin.set_fact:
    filesystem_mounted: "{{ __filesystem_result.mounted }}"  # noqa: var-naming[no-role-prefix]
  when: __bench_next.finished | default(false) and __filesystem_result.mounted is defined

- name: Stop when all is measured
  ansible.builtin.meta: end_role
  when: __bench_next.finished | default(false)

- name: Lock the host again, after a crash or a wait for the pool
  ansible.builtin.include_role:
    name: fsrig.testbed.fsrig
    tasks_from: hold
  when: __bench_next is skipped or __bench_next.waited is defined

- name: Provision the host again after a crash
  ansible.builtin.include_tasks: prepare.yml
  when: __bench_next is skipped

- name: Change to the block's kernel
  ansible.builtin.include_tasks: switch.yml
  when: __bench_next.kernel is defined

- name: Bring the targets back, as the host may have rebooted
  ansible.builtin.include_role:
    name: fsrig.testbed.{{ __bench_role }}
  loop: "{{ __bench_kinds | intersect(['cxl']) + (['ndctl'] if __bench_has_namespaces else []) + ['storage'] }}"
  loop_control:
    loop_var: __bench_role
  when: __bench_next is not skipped
