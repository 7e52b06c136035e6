---
- name: Provide the namespaces
  when: __ndctl_kinds | intersect(['pmem', 'cxl', 'memmap']) is truthy
  block:
    - name: Install ndctl
      ansible.builtin.import_role:
        name: fsrig.testbed.fsrig
        tasks_from: packages
      vars:
        fsrig_needs: [ndctl]

    - name: Make each region one namespace
      fsrig.testbed.pmem_namespace:
        targets: "{{ storage_targets }}"
        erase: "{{ storage_erase | default([]) }}"
        state_dir: "{{ fsrig_state_dir }}"
      register: __ndctl_result

    - name: Show the changes to the namespaces
      ansible.builtin.debug:
        msg: "{{ __ndctl_result.changes }}"
      when: __ndctl_result.changes | length > 0
