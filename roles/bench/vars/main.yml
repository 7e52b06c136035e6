---
__bench_kinds: "{{ storage_targets | fsrig.testbed.kinds }}"
__bench_has_namespaces: "{{ __bench_kinds | intersect(['pmem', 'cxl', 'memmap']) is truthy }}"
__bench_preconditions: "{{ storage_targets | fsrig.testbed.kinds(having='precondition') is truthy }}"
__bench_inherited: "{{ bench_opened.inherited[inventory_hostname] | default({}) }}"
__bench_packages: "{{ bench_opened.needs.packages + __tools_survey.runtime }}"
__bench_kernel_variables: "{{ query('varnames', '^kernel_(package|file|release|source|args|args_remove)$') }}"
__bench_overridden: >-
  {{ __bench_kernel_variables | zip(query('vars', *__bench_kernel_variables)) | selectattr(1) | map('first') }}
__bench_kernel_stays: "{{ bench_opened.needs.kernels and __bench_kernels.stays | default(false) }}"
