---
__ipmctl_kinds: "{{ storage_targets | default([]) | map(attribute='kind', default='') | map('lower') }}"
