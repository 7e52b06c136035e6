---
- name: Provide the CXL regions
  when: "'cxl' in __cxl_kinds"
  block:
    - name: Install cxl, and daxctl if a card may be volatile
      ansible.builtin.import_role:
        name: fsrig.testbed.fsrig
        tasks_from: packages
      vars:
        fsrig_needs: "{{ ['cxl', 'daxctl'] if 'devdax' in storage_targets | string | lower else ['cxl'] }}"

    - name: Make a region of each target's cards
      fsrig.testbed.cxl_region:
        targets: "{{ storage_targets }}"
        state_dir: "{{ fsrig_state_dir }}"
      register: __cxl_result

    - name: Show the changes to the regions
      ansible.builtin.debug:
        msg: "{{ __cxl_result.changes }}"
      when: __cxl_result.changes | length > 0
