---
- name: Prepare
  hosts: all
  gather_facts: false
  tasks:
    - name: Give socket 1 labels, and note the host's state
      ansible.builtin.shell: |
        set -eu
        region=$(basename "$(dirname "$(grep -lx 1 /sys/bus/nd/devices/region*/numa_node)")")
        module=$(cut -d, -f1 "/sys/bus/nd/devices/$region/mapping0")
        ndctl disable-region "$region"
        ndctl init-labels "$module"
        ndctl enable-region "$region"
        ndctl list -RN > /root/prepared.json
      changed_when: true
