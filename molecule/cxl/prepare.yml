---
- name: Put a stranger's filesystem on the second card, and leave no region, as after a boot
  hosts: all
  gather_facts: false
  tasks:
    - name: Fill the card by hand
      ansible.builtin.shell: |
        set -euo pipefail
        cxl create-region -d decoder0.0 -t pmem -m "$(grep -lx 0x2 /sys/bus/cxl/devices/mem*/serial | cut -d/ -f6)"
        udevadm settle
        ndctl create-namespace --bus=CXL --map=mem
        mkfs.ext4 -q -b 4096 -L thesis -O ^has_journal -E nodiscard /dev/pmem* 16m
        head -c 16M /dev/pmem* | sha256sum > /root/thesis
        cxl destroy-region --force all
      args: {executable: /bin/bash}
      changed_when: true
