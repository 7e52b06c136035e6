---
- name: Provision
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
            __fsrig_steps: [preflight, ipmctl, memmap, kernel, cxl, ndctl, storage, tools, fio, filesystem]

        - name: Check the variables' names
          fsrig.testbed.check_variables:

        - name: Start the lab's VM
          ansible.builtin.import_tasks: tasks/lab.yml

        - name: Lock the host
          ansible.builtin.import_role: {name: fsrig.testbed.fsrig, tasks_from: hold}

    # A block and not `roles:`, so that a host that fails is unlocked too.
    - name: Leave each target mounted
      when: __fsrig_chosen | mandatory('--skip-tags always would skip the lock. Leave it out.') is truthy
      block:
        - name: Get the host ready
          ansible.builtin.import_tasks: tasks/prepare.yml
          vars:
            __preflight_recipes: "{{ __filesystem_found.recipes if 'filesystem' in __fsrig_chosen.steps else {} }}"

        - name: Make and mount the filesystems
          ansible.builtin.import_role: {name: fsrig.testbed.filesystem}
          tags: filesystem
      always:
        - name: Unlock the host
          ansible.builtin.import_role: {name: fsrig.testbed.fsrig, tasks_from: release}
          tags: always
