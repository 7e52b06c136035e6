---
- name: Check the study and name the run  # noqa: run-once[task]
  fsrig.testbed.bench_open:
    study: "{{ bench_study }}"
    scale: "{{ bench_scale }}"
    only: "{{ bench_only }}"
    rounds: "{{ bench_rounds }}"
    budget: "{{ bench_budget }}"
    run: "{{ bench_run }}"
    results: "{{ bench_results }}"
    seed: "{{ bench_seed }}"
    monitors: "{{ bench_monitors }}"
    noise: "{{ bench_noise }}"
  run_once: true
