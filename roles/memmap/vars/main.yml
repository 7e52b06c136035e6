---
__memmap_targets: "{{ [storage_targets | default([])] | flatten | select('mapping') | selectattr('kind', 'defined') }}"
__memmap_kinds: "{{ __memmap_targets | map(attribute='kind') | map('trim') | map('lower') }}"
