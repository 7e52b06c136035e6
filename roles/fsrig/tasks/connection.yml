---
# Ansible would wait for ever on a connection that has gone silent. Keepalives end it after 40 s, and leave a
# long task on a live connection alone. ssh takes the first value of an option, so the user's own come first.
- name: Add to the settings of the connection
  ansible.builtin.set_fact:
    ansible_ssh_extra_args: >-
      {{ lookup('ansible.builtin.config', 'ssh_extra_args', plugin_type='connection', plugin_name='ssh') }}
      -o ServerAliveInterval=10 -o ServerAliveCountMax=3
    # A shared connection that an earlier command has left open has no keepalives.
    ansible_control_path_dir: >-
      {{ lookup('ansible.builtin.config', 'control_path_dir', plugin_type='connection', plugin_name='ssh') }}/fsrig
    # Ansible would take a window title that the login prints for a part of ~.
    ansible_remote_tmp: >-
      {{ lookup('ansible.builtin.config', 'remote_tmp', plugin_type='shell', plugin_name='sh') | regex_replace('^~/', '$HOME/') }}
    __fsrig_keeps_alive: true
  when: __fsrig_keeps_alive is undefined
