---
vm_managed: true
fsrig_allow_reboot: true

storage_targets:
  - {name: socket0, kind: pmem, socket: 0}

# An emulated machine proves that a study runs, and no more. Of pmem-fio it runs a corner.
bench_scale: smoke
bench_rounds: "{{ 3 if bench_study | default('pmem-fio') == 'pmem-fio' else '' }}"
bench_only: "{{ 'rw=randread,randwrite;bs=256,4k' if bench_study | default('pmem-fio') == 'pmem-fio' else '' }}"
