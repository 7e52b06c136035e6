---
- name: Say that a reboot would follow
  ansible.builtin.debug:
    msg: "{{ fsrig_reboot_reason }} {{ 'Would reboot.' if __fsrig_may_reboot else __fsrig_no_reboot }}"
  changed_when: true
  when: ansible_check_mode

- name: Reboot
  when: not ansible_check_mode
  block:
    - name: Stop where a reboot is not allowed
      ansible.builtin.fail:
        msg: "{{ inventory_hostname }}: {{ fsrig_reboot_reason }} {{ __fsrig_no_reboot }}"
      when: not __fsrig_may_reboot

    - name: Reboot and wait for the host
      ansible.builtin.reboot:
        msg: "fsrig: {{ fsrig_reboot_reason }}"
        reboot_timeout: "{{ fsrig_reboot_timeout }}"

    - name: Read the facts of the new boot
      fsrig.testbed.host:
