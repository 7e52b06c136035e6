---
- name: Save a file, reboot, and have the cards' names change places
  hosts: all
  gather_facts: false
  tasks:
    - name: Save the file and the names, and keep the next boot from probing the cards
      ansible.builtin.shell: |
        set -eu
        head -c 1M /dev/urandom > /mnt/fsrig/card/fsrig-scratch/data
        sha256sum /mnt/fsrig/card/fsrig-scratch/data > /root/data
        cat /sys/bus/cxl/devices/mem0/serial > /root/mem0
        for card in mem1 mem0; do basename "$(realpath /sys/bus/cxl/devices/$card/..)"; done > /root/order
        echo 'blacklist cxl_pci' > /etc/modprobe.d/later.conf
      changed_when: true

    - name: Reboot
      ansible.builtin.reboot:

    # The names go by the order of probing.
    - name: Probe the former mem1 first
      ansible.builtin.shell: |
        set -eux
        echo 0 > /sys/bus/pci/drivers_autoprobe
        modprobe cxl_pci
        for card in $(cat /root/order); do echo "$card" > /sys/bus/pci/drivers/cxl_pci/bind; done
        echo 1 > /sys/bus/pci/drivers_autoprobe
        udevadm settle
        ls /sys/bus/cxl/devices
        test -z "$(find /sys/bus/cxl/devices -name 'region*')"
        test "$(cat /sys/bus/cxl/devices/mem1/serial)" = "$(cat /root/mem0)"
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
