---
- name: Make sure of the starting point
  hosts: all
  gather_facts: false
  tasks:
    - name: Expect Debian 13, an ordinary user, and none of the tools
      ansible.builtin.shell: cut -d. -f1 /etc/debian_version; id -un; ls /usr/bin /usr/sbin
      register: seen
      changed_when: false
      failed_when: seen.stdout_lines[:2] != ['13', 'lab']
        or seen.stdout_lines | intersect(['ndctl', 'mdadm', 'mkfs.xfs']) != []
