---
- name: Tear down, with the targets gone from the inventory
  ansible.builtin.import_playbook: ../../playbooks/teardown.yml
  vars:
    storage_targets: []
    fsrig_teardown_all: true

- name: Verify the teardown
  hosts: all
  gather_facts: false
  tasks:
    - name: Check that the mounts are gone and the other partition is untouched
      ansible.builtin.shell: |
        set -eux
        test ! -e /mnt/fsrig
        test "$(cksum /dev/disk/by-id/virtio-spare1-part2)" = "$(cat /root/theirs.cksum)"
      changed_when: false
