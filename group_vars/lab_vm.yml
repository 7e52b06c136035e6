---
# Variables for the VM of the inventory `lab`. They override those in that file.
# The playbooks read this folder and host_vars/ with any inventory: put all.yml here for all your hosts.
#
# vm_release: trixie
# storage_targets:
#   - {name: socket0, kind: pmem, socket: 0, filesystem: xfs-dax}
#   - {name: socket1, kind: pmem, socket: 1, filesystem: ext4-dax}
