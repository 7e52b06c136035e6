---
- name: Say what would be installed
  ansible.builtin.debug:
    msg: Would install {{ __fsrig_missing | join(', ') }}.
  changed_when: true
  when: ansible_check_mode

- name: Install packages
  when: not ansible_check_mode
  # An unreachable host would leave the play at once, with no report.
  ignore_unreachable: true
  vars:
    __fsrig_has_preset: "{{ __fsrig_preset.results | select('unreachable') | list is falsy }}"
    __fsrig_was_cut_off: >-
      {{ [__fsrig_prepared, __fsrig_installed, __fsrig_dnf] | select('unreachable') | list is truthy or not __fsrig_has_preset }}
  block:
    - name: Note the packages that the host had
      ansible.builtin.set_fact:
        __fsrig_had: "{{ fsrig_host.packages | list }}"

    - name: Record what is to be installed, for teardown to list
      fsrig.testbed.packages:
        add: "{{ __fsrig_missing }}"
        state_dir: "{{ fsrig_state_dir }}"

    - name: Keep PostgreSQL from making a system database
      ansible.builtin.lineinfile:
        path: /etc/postgresql-common/createcluster.d/fsrig.conf
        line: create_main_cluster = false
        create: true
        mode: "0644"
      when: fsrig_host.os.family == 'Debian' and 'postgresql' in __fsrig_missing
      register: __fsrig_prepared

    - name: Keep NFS and rpcbind from being enabled, as they would listen on every address after a boot
      ansible.builtin.lineinfile:
        path: /etc/systemd/system-preset/00-fsrig.preset
        line: disable {{ item }}
        create: true
        mode: "0644"
      loop: [nfs-*, rpcbind.*]
      when: __fsrig_missing | select('match', 'nfs-') is any
      register: __fsrig_preset

    - name: Install packages with apt, starting no service
      ansible.builtin.apt:
        name: "{{ __fsrig_missing }}"
        update_cache: true
        cache_valid_time: "{{ 3600 if __fsrig_installed is defined else 0 }}"
        install_recommends: false
        # A conflict, such as MariaDB's with MySQL, must never uninstall what the user has.
        fail_on_autoremove: true
        policy_rc_d: 101
        lock_timeout: 600
      register: __fsrig_installed
      when: fsrig_host.os.family == 'Debian' and __fsrig_prepared is reachable and __fsrig_has_preset

    - name: Stop where Ansible cannot drive dnf
      ansible.builtin.fail:
        msg: >-
          {{ inventory_hostname }}: Ansible cannot install packages on {{ fsrig_host.os.name }}, whose dnf needs
          Python 3.6. Run this on the host, then the playbook again: dnf install {{ __fsrig_missing | join(' ') }}
      when: fsrig_host.os.family == 'RedHat' and fsrig_host.os.version.split('.')[0] == '8'

    - name: Install packages with dnf
      ansible.builtin.dnf:
        name: "{{ __fsrig_missing }}"
        install_weak_deps: false
      register: __fsrig_dnf
      when: fsrig_host.os.family == 'RedHat' and __fsrig_has_preset

    # An install goes on without its connection. A second one beside it could leave policy-rc.d behind.
    - name: Read the new versions, and wait for an install that lost its connection
      fsrig.testbed.host:
      register: __fsrig_read
      until: __fsrig_read is failed or __fsrig_missing == [] or not __fsrig_was_cut_off or __fsrig_read.attempts == 24
      retries: 24
      delay: 5

    - name: Stop where it has not ended
      ansible.builtin.fail:
        msg: >-
          {{ inventory_hostname }}: The connection was lost while {{ __fsrig_missing | join(', ') }} was being
          installed. When the package manager has ended on the host, run this again.
      when: __fsrig_missing is truthy and __fsrig_was_cut_off

    - name: Record what came with it
      fsrig.testbed.packages:
        add: "{{ fsrig_host.packages | reject('in', __fsrig_had) }}"
        state_dir: "{{ fsrig_state_dir }}"
  always:
    - name: Leave later installs of PostgreSQL as they would have been
      ansible.builtin.file:
        path: /etc/postgresql-common/createcluster.d/fsrig.conf
        state: absent
      when: fsrig_host.os.family == 'Debian' and 'postgresql' in fsrig_needs | join(' ')

    - name: Leave later installs of NFS as they would have been
      ansible.builtin.file:
        path: /etc/systemd/system-preset/00-fsrig.preset
        state: absent
      when: "'nfs' in fsrig_needs | join(' ')"
