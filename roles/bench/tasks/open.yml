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
    pool: "{{ bench_pool }}"
    recipes: "{{ filesystem_recipes | default({}) }}"
    cache_dir: "{{ fsrig_cache_dir | default('') }}"
    mirror: "{{ tools_debian_mirror | default('') }}"
  run_once: true

# Unlike facts, these are never cached, and they hide what a cache holds.
- name: Note the run  # noqa: run-once[task]
  ansible.builtin.set_fact:
    bench_opened: "{{ ansible_facts.bench_opened }}"
    bench_stopped: ""
    __bench_used: false
  run_once: true
