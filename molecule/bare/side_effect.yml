---
- name: Tear down
  ansible.builtin.import_playbook: fsrig.testbed.teardown

- name: Verify the teardown
  hosts: all
  gather_facts: false
  tasks:
    - name: Expect no mount and no array
      ansible.builtin.command: cat /proc/mounts /proc/mdstat
      register: seen
      changed_when: false
      failed_when: seen.rc != 0 or seen.stdout is search('/mnt/fsrig|raid0 vd')
