---
- name: Prepare a server whose modules are half in Memory Mode, with somebody's data on both sockets
  hosts: all
  gather_facts: false
  vars:
    socket:
      modules: 6
      layout: {interleaved: true, memory_mode: 50}
  tasks:
    - name: Install the stand-in
      ansible.builtin.copy:
        src: ipmctl_standin.py
        dest: /usr/local/sbin/ipmctl
        mode: "0755"

    - name: Describe its modules, and fill the real regions
      ansible.builtin.shell:
        cmd: |
          set -eu
          cat > /var/lib/ipmctl-standin.json
          for region in /sys/bus/nd/devices/region*; do
            ndctl create-namespace --region="${region##*/}"
            mkfs.ext4 -q -L "data$(cat "$region/numa_node")" "/dev/pmem${region##*region}"
          done
          cat /proc/sys/kernel/random/boot_id > /root/first-boot
          sync
        stdin: "{{ {'sockets': {'0': socket, '1': socket}} | to_json }}"
      changed_when: true
