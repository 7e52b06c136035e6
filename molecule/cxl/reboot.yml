---
- name: Save a file, reboot, and have the cards' names change places
  hosts: all
  gather_facts: false
  tasks:
    - name: Save the file and the names
      ansible.builtin.shell: |
        set -eu
        head -c 1M /dev/urandom > /mnt/fsrig/card/fsrig-scratch/data
        sha256sum /mnt/fsrig/card/fsrig-scratch/data > /root/data
        cat /sys/bus/cxl/devices/mem0/serial > /root/mem0
      changed_when: true

    - name: Reboot
      ansible.builtin.reboot:

    # The names go by the order of probing, which a boot leaves to chance.
    - name: Probe the former mem1 first
      ansible.builtin.shell: |
        set -euo pipefail
        test -z "$(find /sys/bus/cxl/devices -name 'region*')"
        cd /sys/bus/pci/drivers/cxl_pci
        first=$(grep -lvxf /root/mem0 0000:*/mem*/serial | cut -d/ -f1)
        second=$(grep -lxf /root/mem0 0000:*/mem*/serial | cut -d/ -f1)
        for card in $first $second; do echo "$card" > unbind; done
        udevadm settle
        for card in $first $second; do echo "$card" > bind; done
        test "$(cat /sys/bus/cxl/devices/mem1/serial)" = "$(cat /root/mem0)"
      args: {executable: /bin/bash}
      changed_when: true

- name: Provision again
  ansible.builtin.import_playbook: ../../playbooks/provision.yml

- name: Verify the card
  ansible.builtin.import_playbook: verify.yml

- name: Verify the file, and the pinning
  hosts: all
  gather_facts: false
  roles:
    - fsrig.testbed.cpu
  tasks:
    - name: Read the file
      ansible.builtin.command: sha256sum --check /root/data
      changed_when: false

    - name: Expect the CPU of node 1, and an emulated card
      ansible.builtin.assert:
        that:
          - "cpu_settings.pinned == {'card': [1]}"
          - storage_devices.card.emulated and storage_devices.card.serial == '0x1'
        quiet: true
