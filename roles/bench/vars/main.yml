---
__bench_kinds: "{{ storage_targets | fsrig.testbed.kinds }}"
