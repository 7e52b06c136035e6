---
- name: Be refused on each card, and on both together
  hosts: all
  gather_facts: false
  vars:
    messages: []
  tasks:
    - name: Try each set of cards
      ansible.builtin.include_tasks: tasks/refused.yml
      vars:
        storage_targets: [{name: card, kind: cxl, serials: "{{ serials }}"}]
      loop: [[0x2], [0x1, 0x2], [0x1]]
      loop_control:
        loop_var: serials

    - name: Check the refusals
      ansible.builtin.assert:
        that:
          - messages[0] is search('"card".* holds an ext4 filesystem labelled "thesis".*storage_erase=')
          - messages[1] is search('made in another interleave') and 'erase-' not in messages[1]
          - messages[2] is search('outside any namespace on the CXL card 0x1.*storage_erase=')
        fail_msg: "{{ messages }}"
        quiet: true

    - name: Consent to erasing the first card
      ansible.builtin.copy:
        content: "{{ {'all': {'vars': {'storage_erase': messages[2] | regex_findall('erase-[0-9a-f]+')}}} | to_json }}"
        dest: "{{ molecule_ephemeral_directory }}/inventory/consent.json"
        mode: "0600"
      delegate_to: localhost
      become: false
      vars:
        ansible_connection: local
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
