---
- name: Say what the first reboot ends
  ansible.builtin.include_tasks: losses.yml
  when: __fsrig_losses is undefined or __fsrig_losses is failed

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
        reboot_command: "{{ 'systemctl kexec' if __fsrig_by_kexec | default(false) else omit }}"
      register: __fsrig_reboot
      ignore_unreachable: true
      # The next task power-cycles a host that has not come back.
      failed_when: __fsrig_reboot is failed and not (__fsrig_is_overdue and fsrig_power_command is truthy)

    - name: Read the facts of the new boot
      fsrig.testbed.host:
        overdue: "{{ __fsrig_is_overdue }}"

    - name: Stop where the host still answers but has not rebooted
      ansible.builtin.fail:
        msg: "{{ inventory_hostname }}: The host has not shut down in {{ fsrig_reboot_timeout }} s. See its console."
      when: __fsrig_is_overdue and fsrig_host.boot_id == __fsrig_old_boot

    - name: Try again if the connection was lost before the reboot
      ansible.builtin.include_tasks: reboot.yml
      when: __fsrig_reboot is unreachable and fsrig_host.boot_id == __fsrig_old_boot
