---
- name: Ask for the target
  block:
    - name: Run the roles
      ansible.builtin.include_role:
        name: fsrig.testbed.{{ item }}
      loop: [cxl, ndctl, storage]
  rescue:
    - name: Keep the refusal
      ansible.builtin.set_fact:
        messages: "{{ messages + [ansible_failed_result.msg] }}"

- name: Remove the region
  ansible.builtin.include_role:
    name: fsrig.testbed.cxl
    tasks_from: teardown
