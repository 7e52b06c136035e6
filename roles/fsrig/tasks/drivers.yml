---
# Ubuntu's kernel packages do not bring the NVDIMM drivers, without which no check could see the memory.
- name: Look for the NVDIMM drivers
  ansible.builtin.command: modprobe --dry-run --all nfit nd_pmem
  register: __fsrig_drivers
  check_mode: false
  changed_when: false
  failed_when: false
  ignore_unreachable: true

- name: Provide them
  when: __fsrig_drivers.rc | default(0) != 0
  block:
    - name: Install the kernel's extra modules
      ansible.builtin.import_tasks: packages.yml
      vars:
        fsrig_needs: [nvdimm]

    - name: Load the drivers
      ansible.builtin.command: modprobe --all nfit nd_pmem
      changed_when: true
      register: __fsrig_loaded
      ignore_unreachable: true

- name: Go on after a lost connection
  when: __fsrig_drivers is unreachable or __fsrig_loaded is unreachable
  block:
    - name: Wait for the host
      fsrig.testbed.host:

    - name: Look again
      ansible.builtin.include_tasks: drivers.yml
