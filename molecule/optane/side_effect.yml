---
- name: Use the machine by hand, and reboot it
  hosts: all
  gather_facts: false
  tasks:
    - name: Run the job with both engines on both sockets
      ansible.builtin.shell:
        cmd: |
          set -eu
          cat > /root/job.fio
          export RW=randwrite BLOCKSIZE=4k THREADS=1 DIRECT=1
          for socket in 0 1; do
            export FOLDER=/mnt/fsrig/socket$socket CPUS=$socket
            ENGINE=psync FDATASYNC=1 /opt/fsrig/bin/fio /root/job.fio
            ENGINE=libpmem FDATASYNC=0 /opt/fsrig/bin/fio /root/job.fio
          done
          sha256sum /mnt/fsrig/socket?/file1.* > /root/sums
        stdin: "{{ lookup('file', 'job.fio') }}"
      register: job
      changed_when: true
      failed_when: "job.rc != 0 or job.stdout | regex_findall('WRITE: bw=[1-9]') | length != 4"

    - name: Reboot
      ansible.builtin.reboot:
