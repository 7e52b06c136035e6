---
# A server with CXL memory cards. docs/how-to/cxl.md goes through it step by step.
#
#   ansible-playbook bench.yml -i inventory/cxl.yml --check
all:
  hosts:
    cxl1:
      ansible_host: cxl1.example.org
      # root, or a user with sudo. Add -K to the command if sudo asks for a password.
      ansible_user: root

      # Cards go by serial number, as the discover playbook and `cxl list -Mu` show it. A persistent card becomes
      # one region with one fsdax namespace, and is measured from the cores of its own NUMA node.
      storage_targets:
        - {name: card, kind: cxl, serials: [0x1]}
        # Two cards, interleaved:
        # - {name: pair, kind: cxl, serials: [0x1, 0x2]}
        # The page map on the card, which spares 16 GiB of DRAM for each TiB:
        # - {name: card, kind: cxl, serials: [0x1], map: dev}
        # No filesystem, for fio's dev-dax engine. A volatile card can be used only like this:
        # - {name: expander, kind: cxl, serials: [0x3], mode: devdax}
