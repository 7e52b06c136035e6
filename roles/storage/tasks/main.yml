---
- name: Install mdadm
  ansible.builtin.include_role:
    name: fsrig.testbed.fsrig
    tasks_from: packages
  vars:
    fsrig_needs: [mdadm]
  # The next task says what is wrong with a target.
  when: "'raid' in storage_targets | fsrig.testbed.kinds(strict=false)"

- name: Bring up the targets
  fsrig.testbed.storage:
    targets: "{{ storage_targets }}"
    keep: "{{ __storage_keep | default(true) }}"
    erase: "{{ storage_erase }}"
    state_dir: "{{ fsrig_state_dir }}"
  register: __storage_result
  when: storage_targets is truthy

- name: Note the targets' devices
  ansible.builtin.set_fact:
    storage_devices: "{{ __storage_result.devices | default({}) }}"
    __storage_devices_of: "{{ [storage_targets, fsrig_host.boot_id] }}"

- name: Say what would be done to the targets
  ansible.builtin.debug:
    msg: "{{ __storage_result.actions }}"
  when: ansible_check_mode and __storage_result is changed
