---
bench_study: pmem-fio
bench_scale: quick
bench_only: ""
bench_rounds: ""
bench_budget: ""
bench_run: ""
bench_results: results
bench_seed: ""
bench_monitors: []
bench_noise: ""
bench_pool: false
bench_anonymous: false
bench_same: false
bench_disturbed: retake
bench_cpuset: true
bench_unbuilt: stop
bench_max_failures: 5
bench_poll_interval: 15
bench_console_log: "{{ vm_console_log | default('') }}"
bench_notify_command: ""
