---
- name: Verify
  hosts: all
  gather_facts: false
  tasks:
    - name: Read the memory map and the mounts
      ansible.builtin.command: cat /proc/iomem /proc/mounts
      register: seen
      changed_when: false

    - name: Expect the user's range, then a range and a DAX mount for each target
      ansible.builtin.assert:
        that:
          - seen.stdout | regex_findall('(\S+) . Persistent Memory .legacy') == ranges
          - seen.stdout is search('/mnt/fsrig/first xfs \S*dax=always')
          - seen.stdout is search('/mnt/fsrig/second xfs \S*dax=always')
      vars:
        ranges: [100000000-107ffffff, 108000000-12fffffff, 130000000-157ffffff]
