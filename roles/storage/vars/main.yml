---
__storage_kinds: "{{ [storage_targets] | flatten | select('mapping') | map(attribute='kind', default='') }}"
