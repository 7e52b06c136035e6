---
vm_name: lab
vm_state: started
vm_user: root
vm_release: bookworm
vm_bare: false
vm_labels: true
vm_cores: 2
vm_memory: 4g
vm_nvdimm_size: 2g
vm_disks: 6
vm_disk_size: 1g
vm_cxl_cards: 0
vm_cxl_volatile_cards: 0
vm_cxl_size: 1g
vm_boot_timeout: 600
vm_cache_dir: >-
  {{ fsrig_cache_dir | default((lookup('env', 'XDG_CACHE_HOME') or lookup('env', 'HOME') ~ '/.cache') ~ '/fsrig') }}
