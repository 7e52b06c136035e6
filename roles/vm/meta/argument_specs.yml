---
argument_specs:
  main:
    short_description: Start a QEMU VM with emulated NVDIMMs on the control node
    description:
      - Builds the image if need be, starts the VM, and points the inventory host at it.
      - Sets the facts vm_down, vm_console_log, vm_spare_disks, vm_kvm and, unless the image is bare, vm_sysroot.
      - Check mode starts nothing. If the VM is down it reports a change and sets vm_down.
      - The release and the hardware are fixed when an instance is created.
    examples: |
      - hosts: vm
        gather_facts: false
        vars:
          vm_release: trixie
          vm_memory: 8g
        roles:
          - fsrig.testbed.vm
        tasks:
          - ansible.builtin.ping:
    options:
      vm_name:
        description: The instance. Each has its own disks, keys and port.
        type: str
        default: lab
      vm_state:
        description: A stopped VM keeps its disks; an absent one does not.
        type: str
        default: started
        choices: [started, stopped, absent]
      vm_user:
        description: Whom Ansible logs in as. The user lab has sudo.
        type: str
        default: root
        choices: [root, lab]
      vm_release:
        description: Debian 11, 12 or 13.
        type: str
        default: bookworm
        choices: [bullseye, bookworm, trixie]
      vm_bare:
        description: Leave storage and benchmark tools out of the image, so that the roles must install them.
        type: bool
        default: false
      vm_labels:
        description: Initialise the labels of the NVDIMMs. A bare image has no ndctl, and so never has labels.
        type: bool
        default: true
      vm_cores:
        description: Cores on each of the two NUMA nodes.
        type: int
        default: 2
      vm_memory:
        description: DRAM, split evenly between the nodes.
        type: str
        default: 4g
      vm_nvdimm_size:
        description: Size of the NVDIMM on each node.
        type: str
        default: 2g
      vm_disks:
        description: Number of spare disks, named /dev/disk/by-id/virtio-spare0 and so on.
        type: int
        default: 6
      vm_disk_size:
        description: Size of each spare disk.
        type: str
        default: 1g
      vm_cxl_cards:
        description: Number of persistent CXL cards, up to 4. They are on node 1, with the serial numbers 0x1, 0x2 and so on.
        type: int
        default: 0
      vm_cxl_volatile_cards:
        description: Number of volatile CXL cards, numbered after those. They need QEMU 8.1 and the release trixie.
        type: int
        default: 0
      vm_cxl_size:
        description: Size of each CXL card.
        type: str
        default: 1g
      vm_boot_timeout:
        description: Seconds to wait for SSH.
        type: int
        default: 600
      vm_cache_dir:
        description: Where images and instances are kept. By default, fsrig_cache_dir.
        type: path
