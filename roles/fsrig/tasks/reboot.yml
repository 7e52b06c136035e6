---
- name: Say what the first reboot ends
  ansible.builtin.include_tasks: losses.yml
  when: __fsrig_losses is undefined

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

    - name: Note the boot that is to end
      ansible.builtin.set_fact:
        __fsrig_old_boot: "{{ fsrig_host.boot_id }}"

    - name: Reboot and wait for the host
      ansible.builtin.reboot:
        msg: "fsrig: {{ fsrig_reboot_reason }}"
        reboot_timeout: "{{ fsrig_reboot_timeout }}"
      register: __fsrig_reboot
      ignore_unreachable: true

    - name: Read the facts of the new boot
      fsrig.testbed.host:

    - name: Try again if the connection was lost before the reboot
      ansible.builtin.include_tasks: reboot.yml
      when: __fsrig_reboot is unreachable and fsrig_host.boot_id == __fsrig_old_boot
