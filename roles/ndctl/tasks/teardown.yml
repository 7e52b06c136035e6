---
- name: Remove the namespaces that fsrig made
  fsrig.testbed.pmem_namespace:
    state: absent
    only: "{{ __fsrig_to_remove }}"
    erase: "{{ storage_erase | default([]) }}"
    state_dir: "{{ fsrig_state_dir }}"
  register: __ndctl_result

- name: Show the changes to the namespaces
  when: __ndctl_result.changes | length > 0
  ansible.builtin.debug:
    msg: "{{ __ndctl_result.changes }}"
