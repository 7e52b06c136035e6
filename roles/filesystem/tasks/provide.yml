---
- name: Bring up the targets
  ansible.builtin.include_role:
    name: fsrig.testbed.storage
  when: __filesystem_lacks_devices

- name: Install the filesystem's tools
  ansible.builtin.import_role:
    name: fsrig.testbed.fsrig
    tasks_from: packages
