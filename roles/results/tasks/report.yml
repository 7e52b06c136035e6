---
- name: Write the report  # noqa: run-once[task]
  fsrig.testbed.bench_report:
    anonymous: "{{ bench_anonymous | default(false) }}"
  run_once: true
