---
- name: Tear down, with the target gone from the inventory
  ansible.builtin.import_playbook: ../../playbooks/teardown.yml
  vars:
    storage_targets: []
    fsrig_teardown_all: true

- name: Verify the teardown
  hosts: all
  gather_facts: false
  tasks:
    - name: Check that no mount, array, signature or record is left
      ansible.builtin.shell: |
        set -eux
        test ! -e /mnt/fsrig
        test -z "$(grep fsrig /etc/fstab)"
        test -z "$(grep ^md /proc/mdstat)"
        test -z "$(wipefs /dev/disk/by-id/virtio-spare?)"
        test -z "$(find /var/lib/fsrig/targets -type f)"
      changed_when: false
