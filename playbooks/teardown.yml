---
- name: Tear down
  hosts: all
  gather_facts: false
  become: true
  strategy: free
  tasks:
    - name: Check the variables' names
      fsrig.testbed.check_variables:

    - name: Start the lab's VM
      ansible.builtin.import_tasks: tasks/lab.yml

    - name: Lock the host
      ansible.builtin.import_role:
        name: fsrig.testbed.fsrig
        tasks_from: hold

    - name: Remove what fsrig made
      block:
        - name: Undo each role, last first
          ansible.builtin.include_role:
            name: fsrig.testbed.{{ item }}
            tasks_from: teardown
          loop: [cpu, filesystem, storage, ndctl, ipmctl, memmap, kernel, fsrig]
      always:
        - name: Unlock the host
          ansible.builtin.import_role:
            name: fsrig.testbed.fsrig
            tasks_from: release
