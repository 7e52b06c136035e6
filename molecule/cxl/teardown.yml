---
- name: Tear down
  ansible.builtin.import_playbook: ../../playbooks/teardown.yml

- name: Verify the teardown
  hosts: all
  gather_facts: false
  tasks:
    - name: Check that no region or record is left, that the first card has no namespace, and the second its data
      ansible.builtin.shell: |
        set -euo pipefail
        test -z "$(find /sys/bus/cxl/devices -name 'region*')"
        test ! -e /mnt/fsrig
        test -z "$(find /var/lib/fsrig/cxl /var/lib/fsrig/pmem /var/lib/fsrig/targets -type f)"
        show() {
          cxl create-region -d decoder0.0 -t pmem -m "$(grep -lx "$1" /sys/bus/cxl/devices/mem*/serial | cut -d/ -f6)"
          udevadm settle
        }
        show 0x1
        test -z "$(ndctl list --bus=CXL --namespaces)"
        cxl destroy-region --force all
        show 0x2
        ndctl list --bus=CXL --namespaces
        head -c 16M /dev/pmem* | sha256sum --check /root/thesis
      args: {executable: /bin/bash}
      changed_when: true
