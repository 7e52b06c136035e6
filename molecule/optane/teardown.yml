---
- name: Remove the user's files
  hosts: all
  gather_facts: false
  tasks:
    - name: Remove fio's files
      ansible.builtin.shell: rm /mnt/fsrig/socket0/file1.*  # noqa: command-instead-of-module
      changed_when: true

- name: Tear down
  ansible.builtin.import_playbook: ../../playbooks/teardown.yml

- name: Verify the teardown
  hosts: all
  gather_facts: false
  tasks:
    - name: Check that fstab is as it was, and that systemd knows
      ansible.builtin.shell: |
        set -eux
        cmp /root/fstab /etc/fstab
        test ! -e /mnt/fsrig
        test -z "$(find /run/systemd/generator -name '*fsrig*')"
      changed_when: false
