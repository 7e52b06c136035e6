---
- name: Tear down
  ansible.builtin.import_playbook: ../../playbooks/teardown.yml

- name: Verify the teardown
  hosts: all
  gather_facts: false
  tasks:
    - name: Check that only the namespace on socket 1 is left, with its data
      ansible.builtin.shell: |
        set -eu
        set -- /dev/pmem*
        test $# = 1
        test "$(blkid --probe --match-tag LABEL --output value "$1")" = data1
        e2fsck -fn "$1"
        test ! -e /mnt/fsrig
        test -z "$(find /var/lib/fsrig/pmem /var/lib/fsrig/targets -type f)"
      changed_when: false
