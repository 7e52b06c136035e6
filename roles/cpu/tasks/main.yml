---
- name: Choose and tune the CPUs
  fsrig.testbed.cpu:
    state: "{{ cpu_state }}"
    state_dir: "{{ fsrig_state_dir }}"
    targets: "{{ storage_devices | default({}) }}"
    cpus: "{{ cpu_list }}"
    governor: "{{ cpu_governor }}"
    turbo: "{{ cpu_turbo }}"
    smt: "{{ cpu_smt }}"
    inherited: "{{ __cpu_inherited | default({}) }}"
