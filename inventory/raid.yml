---
# A server with a shelf of disks, for the raid-server and concurrent-writes studies.
#
#   ansible-playbook bench.yml -i inventory/raid.yml -e bench_study=raid-server --check
all:
  hosts:
    raid1:
      ansible_host: raid1.example.org
      # root, or a user with sudo. Add -K to the command if sudo asks for a password.
      ansible_user: root

      storage_targets:
        # fsrig builds the array with mdadm, waits until it is in sync, and aligns each filesystem to it.
        # Take the names from `ls -l /dev/disk/by-id`: /dev/sdb can be another disk after a reboot.
        - name: array
          kind: raid
          level: 10
          chunk: 64k
          devices:
            - /dev/disk/by-id/wwn-EXAMPLE0
            - /dev/disk/by-id/wwn-EXAMPLE1
            - /dev/disk/by-id/wwn-EXAMPLE2
            - /dev/disk/by-id/wwn-EXAMPLE3
        # A controller's array is a disk whose geometry you state. RAID 10 over ten disks has five data disks.
        # - {name: controller, kind: disk, device: /dev/disk/by-id/scsi-EXAMPLE, chunk: 64k, data_disks: 5}
