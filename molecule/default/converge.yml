---
- name: Converge
  hosts: all
  gather_facts: false
  roles:
    - fsrig.testbed.ndctl
    - fsrig.testbed.storage
    - role: fsrig.testbed.filesystem
      vars: {filesystem_target: socket0, filesystem_recipe: xfs-dax}
    - role: fsrig.testbed.filesystem
      vars: {filesystem_target: socket1, filesystem_recipe: ext4-dax}
    - fsrig.testbed.cpu
    - role: fsrig.testbed.fio
      vars: {fio_needs_libpmem: true}
  tasks:
    - name: Check that each target's work is pinned to its own socket
      ansible.builtin.assert:
        that: "cpu_settings.pinned == {'socket0': [0, 1], 'socket1': [2, 3]}"
        quiet: true

    - name: Note where fio is, for the verifier
      when: not ansible_check_mode
      ansible.builtin.file:
        src: "{{ tools_installed.fio.path }}"
        dest: /root/fio
        state: link

    - name: Check that check mode said what would be erased
      when: ansible_check_mode
      ansible.builtin.assert:
        that: __ndctl_result.changes[0] is search('socket0.* would be erased. It holds only zeros')
        quiet: true

    - name: Check that check mode changed nothing
      when: ansible_check_mode
      check_mode: false
      ansible.builtin.shell: |
        set -eu
        test "$(ndctl list -RN)" = "$(cat /root/prepared.json)"
        for folder in /var/lib/fsrig /mnt/fsrig /opt/fsrig; do test ! -e "$folder"; done
      changed_when: false
