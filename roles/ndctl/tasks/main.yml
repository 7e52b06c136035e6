---
- name: Provide the namespaces
  when: "'pmem' in __ndctl_kinds or 'memmap' in __ndctl_kinds"
  block:
    - name: Install ndctl
      ansible.builtin.import_role:
        name: fsrig.testbed.fsrig
        tasks_from: packages
      vars:
        fsrig_needs: [ndctl]

    - name: Make each region one fsdax namespace
      fsrig.testbed.pmem_namespace:
        targets: "{{ storage_targets }}"
        erase: "{{ storage_erase | default([]) }}"
        state_dir: "{{ fsrig_state_dir }}"
      register: __ndctl_result

    - name: Show the changes to the namespaces
      ansible.builtin.debug:
        msg: "{{ __ndctl_result.changes }}"
      when: __ndctl_result.changes | length > 0
