---
- name: Look for the tools
  fsrig.testbed.deploy_tools: &arguments
    wanted: "{{ __tools_names }}"
    fio: "{{ __fio_source | combine(__fio_inherited | default({})) }}"
    prefix: "{{ fsrig_prefix }}"
    state_dir: "{{ fsrig_state_dir }}"
    cache_dir: "{{ fsrig_cache_dir }}"
    mirror: "{{ tools_debian_mirror }}"
    sysroot: "{{ vm_sysroot | default('') }}"
  register: __tools_survey

- name: Install the packages that the tools need
  ansible.builtin.import_role:
    name: fsrig.testbed.fsrig
    tasks_from: packages
  vars:
    fsrig_needs: "{{ __tools_survey.packages }}"

- name: Fetch, build and copy {{ __tools_survey.missing | default(['the missing tools']) | join(', ') }}
  fsrig.testbed.deploy_tools:
    <<: *arguments
    install: "{{ __tools_survey.missing }}"
  when: __tools_survey.missing | length > 0
