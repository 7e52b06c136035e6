---
- name: Lay out the Optane modules
  when: "'pmem' in __ipmctl_kinds"
  block:
    - name: Make the goals
      ansible.builtin.import_tasks: goal.yml

    - name: Install ipmctl, if the host has Optane modules
      ansible.builtin.include_role:
        name: fsrig.testbed.fsrig
        tasks_from: packages
      vars:
        fsrig_needs: [ipmctl]
      when: __ipmctl_result.needs_tool

    - name: Make the goals, now that ipmctl is there
      ansible.builtin.include_tasks: goal.yml
      when: __ipmctl_result.needs_tool and not ansible_check_mode

    - name: Make the goals, now that ipmctl's warnings have been shown
      ansible.builtin.include_tasks: goal.yml
      vars:
        __ipmctl_warned: true
      when: __ipmctl_result.paused | default(false)

    - name: Reboot, so that the BIOS applies the goals
      ansible.builtin.include_role:
        name: fsrig.testbed.fsrig
        tasks_from: reboot
      vars:
        fsrig_reboot_reason: "{{ __ipmctl_result.pending }}"
      when: __ipmctl_result.pending | length > 0

    # Without `retry`, a goal that was not applied is an error, so there is never a second reboot.
    - name: Verify the layout
      fsrig.testbed.pmem_goal:
        targets: "{{ storage_targets }}"
        state_dir: "{{ fsrig_state_dir }}"
      when: __ipmctl_result.pending | length > 0 and not ansible_check_mode
