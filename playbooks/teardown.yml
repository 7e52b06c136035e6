---
- name: Tear down
  hosts: all
  gather_facts: false
  become: true
  strategy: free
  tasks:
    - name: Begin, whatever the tags
      tags: always
      block:
        - name: Choose the steps
          ansible.builtin.import_tasks: tasks/choose.yml
          vars:
            __fsrig_steps: [cpu, filesystem, storage, cxl, ndctl, ipmctl, memmap, kernel, fsrig]

        - name: Check the variables' names
          fsrig.testbed.check_variables:

        - name: Start the lab's VM
          ansible.builtin.import_tasks: tasks/lab.yml

        - name: Lock the host
          ansible.builtin.import_role: {name: fsrig.testbed.fsrig, tasks_from: hold}

    # Untagged, so that it runs when all the other tasks are skipped.
    - name: Refuse to skip everything
      ansible.builtin.fail:
        msg: --skip-tags always would skip the whole teardown. Leave it out.
      when: __fsrig_chosen is undefined

    - name: Remove what fsrig made
      tags: always
      block:
        - name: Undo each role that the tags choose, last first
          ansible.builtin.include_role:
            name: fsrig.testbed.{{ item }}
            tasks_from: teardown
          loop: "{{ __fsrig_chosen.steps }}"
          vars:
            # Unmounting takes a token only where all that is under the mounts goes too.
            __filesystem_keep: "{{ __fsrig_chosen.steps is not superset(['storage', 'ndctl', 'memmap']) }}"
      always:
        - name: Unlock the host
          ansible.builtin.import_role: {name: fsrig.testbed.fsrig, tasks_from: release}
