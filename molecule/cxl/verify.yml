---
- name: Verify
  hosts: all
  gather_facts: false
  tasks:
    - name: Ask the tools which card is under the DAX mount
      ansible.builtin.shell: |
        set -euo pipefail
        device=$(findmnt --noheadings --output SOURCE --options dax=always /mnt/fsrig/card)
        ndctl list --bus=CXL --namespaces | grep "\"blockdev\":\"${device##*/}\"" >&2
        cxl list --memdevs --memdev="$(cxl list --regions --targets | grep -o 'mem[0-9]\+' | paste -sd,)"
      args: {executable: /bin/bash}
      register: seen
      changed_when: false

    - name: Expect the first card alone
      ansible.builtin.assert:
        that: seen.stdout | from_json | map(attribute='serial') == [1]
        quiet: true
