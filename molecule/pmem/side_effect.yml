---
- name: Stop for consent, then for the reboot, and withdraw the goal
  hosts: all
  gather_facts: false
  vars:
    fsrig_allow_reboot: false
    messages: []
  tasks:
    - name: Run without a token
      block:
        - name: Lay out the modules
          ansible.builtin.include_role:
            name: fsrig.testbed.ipmctl
      rescue:
        - name: Keep the refusal, and give its token
          ansible.builtin.set_fact:
            messages: "{{ messages + [ansible_failed_result.msg] }}"
            storage_erase: "{{ ansible_failed_result.msg | regex_findall('erase-[0-9a-f]+') }}"

    - name: Run with the token
      block:
        - name: Lay out the modules
          ansible.builtin.include_role:
            name: fsrig.testbed.ipmctl
      rescue:
        - name: Keep the message
          ansible.builtin.set_fact:
            messages: "{{ messages + [ansible_failed_result.msg] }}"

    - name: Check both messages
      ansible.builtin.assert:
        that:
          - messages[0] is search('"socket0".* labelled "data0".* Nothing was changed')
          - messages[1] is search('goal is pending .socket 0.*fsrig_allow_reboot=true')
        quiet: true

    - name: Withdraw the goal
      ansible.builtin.include_role:
        name: fsrig.testbed.ipmctl
        tasks_from: teardown
