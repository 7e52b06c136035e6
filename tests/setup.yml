---
- name: Install the programs that the adapters are tested against
  hosts: localhost
  gather_facts: false
  become: true
  tasks:
    - name: Read the machine's facts
      ansible.builtin.import_role:
        name: fsrig.testbed.fsrig

    - name: Install them as a run would, starting no service
      ansible.builtin.import_role:
        name: fsrig.testbed.fsrig
        tasks_from: packages
      vars:
        fsrig_needs: [xfs, ext4, btrfs, compiler, fio, fio-build, fio-runtime, libpmem, kyotocabinet,
                      kyotocabinet-build, perf, bonnie, sysbench, mariadb, sql-bench, postgresql, xz, ipmctl,
                      fs_mark, dbench, f2fs, package:bindfs, package:fuse-overlayfs]

    - name: Install sfdisk, which other distributions have in util-linux
      ansible.builtin.apt:
        name: fdisk
      when: fsrig_host.os.family == 'Debian' and 'fdisk' not in fsrig_host.packages
