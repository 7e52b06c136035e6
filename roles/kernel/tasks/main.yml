---
- name: Build the kernel
  fsrig.testbed.kernel_build:
    source: "{{ kernel_source }}"
    ref: "{{ kernel_ref }}"
    patches: "{{ kernel_patches }}"
    config: "{{ kernel_config }}"
    modules: "{{ kernel_modules }}"
    others: "{{ [kernel_package, kernel_file, kernel_release] | select is truthy }}"
    state_dir: "{{ fsrig_state_dir }}"
    cache_dir: "{{ fsrig_cache_dir }}"
    mirror: "{{ tools_debian_mirror | default('') }}"
  register: __kernel_built
  when: __kernel_builds

- name: Boot the kernel asked for, or leave that of an earlier run
  ansible.builtin.include_tasks: boot.yml
  when: __kernel_asked != [] or 'fsrig.kernel=' in fsrig_host.cmdline or __kernel_takes_turns | default(false)
