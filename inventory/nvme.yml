---
# A server with a spare NVMe disk and no persistent memory.
#
#   ansible-playbook bench.yml -i inventory/nvme.yml -e bench_study=concurrent-writes --check
all:
  hosts:
    nvme1:
      ansible_host: nvme1.example.org
      # A user with sudo, or root. Add -K to the command if sudo asks for a password.
      ansible_user: bench

      storage_targets:
        # A whole disk or a partition, from `ls -l /dev/disk/by-id`. Unless it can be proved blank, the
        # first run stops, says what is on it, and prints the token that lets fsrig erase it.
        - {name: nvme, kind: disk, device: /dev/disk/by-id/nvme-EXAMPLE}
        # The DAX studies can use DRAM that poses as persistent memory. That takes a reboot.
        # - {name: fake, kind: memmap, size: 16g}

      fsrig_allow_reboot: false
