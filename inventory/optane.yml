---
# A two-socket server with Optane modules. docs/how-to/server.md goes through it step by step.
#
#   ansible-playbook bench.yml -i inventory/optane.yml --check
all:
  hosts:
    optane1:
      ansible_host: optane1.example.org
      # root, or a user with sudo. Add -K to the command if sudo asks for a password.
      ansible_user: root

      # A socket's modules become one interleaved App Direct region with one fsdax namespace, as in Intel's
      # article. Targets are measured in turn, each from its own socket's cores, and reported apart, so
      # the second doubles the time. A socket that is not listed keeps its layout and its data.
      storage_targets:
        - {name: socket0, kind: pmem, socket: 0, filesystem: xfs-dax}
        - {name: socket1, kind: pmem, socket: 1, filesystem: ext4-dax}
        # The page map on the device, which spares 16 GiB of DRAM for each TiB:
        # - {name: socket1, kind: pmem, socket: 1, map: dev}
        # One module alone, by its DimmID in `ipmctl show -dimm`:
        # - {name: single, kind: pmem, socket: 1, interleaved: false, module: 0x1001}
        # A quarter of the capacity in Memory Mode:
        # - {name: mixed, kind: pmem, socket: 1, memory_mode: 25}
        # A region from `ndctl list -R`, with the modules' layout left as it is:
        # - {name: as-is, kind: pmem, region: region1}

      # provision.yml leaves the article's machine: each target's own `filesystem`, mounted at every boot by a line
      # in /etc/fstab, and /opt/fsrig/bin/fio. A study makes its own filesystems.
      filesystem_persistent: true
      tools_wanted: [fio-libpmem]

      # A new layout takes one reboot. With false, the run stops and says what is pending.
      fsrig_allow_reboot: false

      # The article's machine ran without SMT. fsrig puts the setting back afterwards.
      cpu_smt: false
