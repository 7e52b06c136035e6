---
- name: Read which packages fsrig has installed
  fsrig.testbed.packages:
    installed: "{{ fsrig_host.packages | list }}"
    state_dir: "{{ fsrig_state_dir }}"
  register: __fsrig_added

# Something else may have come to need them, so fsrig does not remove them.
- name: List the packages that stay
  ansible.builtin.debug:
    msg: >-
      The packages that fsrig installed stay. To remove them:
      {{ 'apt-get purge' if fsrig_host.os.family == 'Debian' else 'dnf remove' }} {{ __fsrig_added.names | join(' ') }}
  when: __fsrig_added.names is truthy
