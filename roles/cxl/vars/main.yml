---
__cxl_kinds: "{{ storage_targets | default([]) | fsrig.testbed.kinds }}"
