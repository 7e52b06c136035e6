---
- name: Start the VM if it is down
  ansible.builtin.include_role:
    name: fsrig.testbed.vm
    apply:
      become: false
  when: vm_managed | default(false) | bool

- name: Leave out a VM that check mode did not start
  ansible.builtin.meta: end_host
  when: vm_down | default(false)
