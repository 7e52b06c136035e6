---
__fsrig_may_reboot: "{{ fsrig_allow_reboot | bool and not fsrig_host.control_node }}"
__fsrig_no_reboot: >-
  {{ 'fsrig never reboots the control node. Reboot it yourself, and run this again.' if fsrig_host.control_node
  else 'Reboot the host and run this again, or add: -e fsrig_allow_reboot=true' }}
# The reboot module has sent its command, and waited in vain.
__fsrig_is_overdue: "{{ __fsrig_reboot.rebooted | default(false) and __fsrig_reboot is not changed }}"
__fsrig_to_remove: "{{ none if fsrig_teardown_all | bool else storage_targets | default([], true) }}"
__fsrig_os: "{{ ansible_facts.fsrig_host.os }}"
__fsrig_missing: >-
  {{ fsrig_needs | fsrig.testbed.packages(fsrig_host, fsrig_packages, __fsrig_distribution)
  | reject('in', fsrig_host.packages) }}
# Faulty targets are left out here, for preflight to report.
__fsrig_may_lack_drivers: >-
  {{ ['nvdimm'] | fsrig.testbed.packages(fsrig_host, fsrig_packages, __fsrig_distribution)
  is not subset(fsrig_host.packages | list)
  and storage_targets | default([]) | fsrig.testbed.kinds(strict=false) | intersect(['pmem', 'cxl', 'memmap']) is truthy }}
