---
- name: Tear down
  ansible.builtin.import_playbook: fsrig.testbed.teardown

- name: Verify the teardown
  hosts: all
  gather_facts: false
  tasks:
    - name: Read every memmap argument, running or to come
      ansible.builtin.command: grep -rho 'memmap=[0-9MG!]*' /proc/cmdline /boot/grub/grub.cfg /etc/default
      register: arguments
      changed_when: false

    - name: Tear down again
      ansible.builtin.import_role:
        name: fsrig.testbed.memmap
        tasks_from: teardown

    - name: Expect only the user's own, and nothing more to do
      ansible.builtin.assert:
        that:
          - arguments.stdout_lines | unique == ['memmap=128M!4G']
          - __memmap is not changed
