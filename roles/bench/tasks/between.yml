---
- name: Note the last mount, for the rest of the play
  ansible.builtin.set_fact:
    filesystem_mounted: "{{ __filesystem_result.mounted }}"  # noqa: var-naming[no-role-prefix]
  when: __bench_next.finished and __filesystem_result.mounted is defined

- name: Leave when all is measured
  ansible.builtin.meta: end_role
  when: __bench_next.finished

- name: Take the host again, as standing by for a pool may outlast the hold, and the boot
  when: __bench_next.waited is defined
  block:
    - name: Hold the host again
      ansible.builtin.include_role:
        name: fsrig.testbed.fsrig
        tasks_from: hold

    - name: Bring the targets back
      ansible.builtin.include_tasks: devices.yml

- name: Change to the block's kernel
  ansible.builtin.include_tasks: switch.yml
  when: __bench_next.kernel is defined
