---
# For bench.yml with tags that leave out the measuring: get the host ready for the study.
- name: Lock the host
  ansible.builtin.import_role: {name: fsrig.testbed.fsrig, tasks_from: hold}
  tags: always

- name: Take the chosen steps
  ansible.builtin.import_tasks: prepare.yml
  vars:
    preflight_filesystems: "{{ bench_opened.needs.filesystems }}"
    preflight_dax: "{{ bench_opened.needs.dax }}"
    preflight_space: "{{ bench_opened.needs.space }}"
    preflight_results: "{{ bench_opened.path }}"
    tools_wanted: "{{ bench_opened.needs.tools }}"
    fio_needs_libpmem: "{{ 'fio-libpmem' in bench_opened.needs.tools }}"
