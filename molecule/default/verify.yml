---
- name: Verify
  hosts: all
  gather_facts: false
  tasks:
    - name: Ask the tools themselves
      ansible.builtin.command:
        argv: [python3, "-"]
        stdin: "{{ lookup('file', 'verify.py') }}"
      changed_when: false
