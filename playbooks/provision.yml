---
- name: Provision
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

    # A block and not `roles:`, so that a host that fails is unlocked too. A role with nothing to do skips its tasks.
    - name: Leave each target mounted
      block:
        - name: Install the NVDIMM drivers, where they come apart from the kernel
          ansible.builtin.include_role: {name: fsrig.testbed.fsrig, tasks_from: drivers}
          when: __fsrig_may_lack_drivers
        - name: Check the host and its targets before anything is changed
          ansible.builtin.import_role: {name: fsrig.testbed.preflight}
        - name: Set the goals of persistent memory
          ansible.builtin.import_role: {name: fsrig.testbed.ipmctl}
        - name: Reserve memory for memmap targets
          ansible.builtin.import_role: {name: fsrig.testbed.memmap}
        - name: Boot the kernel that is asked for
          ansible.builtin.import_role: {name: fsrig.testbed.kernel}
        - name: Make the namespaces
          ansible.builtin.import_role: {name: fsrig.testbed.ndctl}
        - name: Bring up the targets
          ansible.builtin.import_role: {name: fsrig.testbed.storage}
        - name: Make and mount the filesystems
          ansible.builtin.import_role: {name: fsrig.testbed.filesystem}
      always:
        - name: Unlock the host
          ansible.builtin.import_role:
            name: fsrig.testbed.fsrig
            tasks_from: release
