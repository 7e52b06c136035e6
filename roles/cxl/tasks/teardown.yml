---
- name: Remove the CXL regions that fsrig made
  fsrig.testbed.cxl_region:
    state: absent
    only: "{{ __fsrig_to_remove }}"
    erase: "{{ storage_erase | default([]) }}"
    state_dir: "{{ fsrig_state_dir }}"
  register: __cxl_result

- name: Show the changes to the regions
  when: __cxl_result.changes | length > 0
  ansible.builtin.debug:
    msg: "{{ __cxl_result.changes }}"
