---
- name: Prepare
  hosts: all
  gather_facts: false
  vars:
    example: "{{ (lookup('file', '../../inventory/optane.yml') | from_yaml).all.hosts.optane1 }}"
    settings: "{{ example | dict2items | rejectattr('key', 'match', 'ansible_') | items2dict }}"
  tasks:
    - name: Give the VM the example's variables, but for its address
      ansible.builtin.copy:
        content: "{{ {'all': {'hosts': {inventory_hostname: settings}}} | to_nice_json }}"
        dest: "{{ molecule_ephemeral_directory }}/inventory/optane.json"
        mode: "0600"
      delegate_to: localhost
      vars:
        ansible_connection: local
        ansible_python_interpreter: "{{ ansible_playbook_python }}"

    - name: Keep a copy of fstab
      ansible.builtin.command: cp /etc/fstab /root/fstab
      changed_when: true
