---
- name: Start or stop the VM, first building its image if there is none
  fsrig.testbed.vm:
    name: "{{ vm_name }}"
    cache_dir: "{{ vm_cache_dir }}"
    state: "{{ vm_state }}"
    user: "{{ vm_user }}"
    timeout: "{{ vm_boot_timeout }}"
    release: "{{ vm_release }}"
    bare: "{{ vm_bare }}"
    labels: "{{ vm_labels }}"
    cores: "{{ vm_cores }}"
    memory: "{{ vm_memory }}"
    nvdimm_size: "{{ vm_nvdimm_size }}"
    disks: "{{ vm_disks }}"
    disk_size: "{{ vm_disk_size }}"
    cxl_cards: "{{ vm_cxl_cards }}"
    cxl_volatile_cards: "{{ vm_cxl_volatile_cards }}"
    cxl_size: "{{ vm_cxl_size }}"
  register: __vm

- name: Note whether the VM can be reached
  ansible.builtin.set_fact:
    vm_down: "{{ not __vm.running }}"

- name: Point the host at the VM
  ansible.builtin.set_fact:
    ansible_connection: "{{ __vm.variables.ansible_connection }}"
    ansible_host: "{{ __vm.variables.ansible_host }}"
    ansible_port: "{{ __vm.variables.ansible_port }}"
    ansible_user: "{{ __vm.variables.ansible_user }}"
    ansible_ssh_args: "{{ __vm.variables.ansible_ssh_args }}"
    ansible_ssh_timeout: "{{ __vm.variables.ansible_ssh_timeout }}"
    ansible_pipelining: "{{ __vm.variables.ansible_pipelining }}"
    ansible_python_interpreter: "{{ __vm.variables.ansible_python_interpreter }}"
    vm_console_log: "{{ __vm.variables.vm_console_log }}"
    vm_spare_disks: "{{ __vm.variables.vm_spare_disks }}"
    vm_kvm: "{{ __vm.variables.vm_kvm }}"
    vm_sysroot: "{{ __vm.variables.vm_sysroot | default(omit) }}"
  when: __vm.running
