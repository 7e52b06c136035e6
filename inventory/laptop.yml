---
# The machine that you are typing on, with no disk to spare. fsrig never reboots or retunes it.
#
#   ansible-playbook bench.yml -i inventory/laptop.yml -e bench_study=mmap-faults -K
all:
  hosts:
    localhost:
      ansible_connection: local
      ansible_python_interpreter: /usr/bin/python3

      # A loop file shows that a study runs, and how a filesystem behaves. Its timings say nothing of a
      # real device, and it has no DAX: for pmem-fio and dax-msync, use the VM (-i lab).
      storage_targets:
        - {name: scratch, kind: loop, size: 4g}
        # The file in a folder of your choice, or in RAM:
        # - {name: roomy, kind: loop, size: 30g, folder: /srv/scratch}
        # - {name: ram, kind: loop, size: 2g, backing: ram}
