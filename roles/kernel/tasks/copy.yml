---
- name: Copy the kernel's files
  ansible.builtin.copy:
    src: "{{ item }}"
    dest: "{{ __kernel_folder }}/"
    mode: "0644"
  loop: "{{ __kernel_sources }}"
  register: __kernel_copied
  ignore_unreachable: true

- name: Go on after a lost connection
  when: __kernel_copied is unreachable
  block:
    - name: Wait for the host
      fsrig.testbed.host:

    - name: Copy again
      ansible.builtin.include_tasks: copy.yml
