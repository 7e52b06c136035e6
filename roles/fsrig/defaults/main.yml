---
fsrig_allow_reboot: false
fsrig_reboot_timeout: 1800
fsrig_power_command: ""
fsrig_power_cycles: 5
fsrig_state_dir: /var/lib/fsrig
fsrig_mount_root: /mnt/fsrig
fsrig_prefix: /opt/fsrig
fsrig_cache_dir: "{{ lookup('env', 'XDG_CACHE_HOME') or lookup('env', 'HOME') ~ '/.cache' }}/fsrig"
fsrig_hold_timeout: 600
fsrig_teardown_all: false
fsrig_needs: []
fsrig_packages: {}
fsrig_own_variables: []
