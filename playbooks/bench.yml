---
- name: Check the study
  hosts: all
  gather_facts: false
  tags: always
  tasks:
    - name: Choose the steps
      ansible.builtin.import_tasks: tasks/choose.yml
      vars:
        __fsrig_steps: [preflight, ipmctl, memmap, kernel, cxl, ndctl, storage, tools, fio, bench, results]
        __fsrig_needs_all: bench

    - name: Name or find the run
      ansible.builtin.import_role:
        name: fsrig.testbed.bench
        tasks_from: open

    - name: Start the lab's VM
      ansible.builtin.import_tasks: tasks/lab.yml

- name: Measure
  hosts: all
  gather_facts: false
  become: true
  # With free, each host goes at its own pace. A single host gets linear, which waits with less CPU.
  strategy: "{{ 'free' if ansible_play_hosts_all | length > 1 else 'linear' }}"
  tasks:
    - name: Leave out a host that has nothing to do
      ansible.builtin.meta: end_host
      when: >-
        __fsrig_chosen.steps is subset(['results']) or vm_down | default(false)
        or ('bench' in __fsrig_chosen.steps and inventory_hostname is in bench_opened.finished)
      tags: always

    - name: Provision the host and run its blocks
      when: __fsrig_chosen | mandatory('--skip-tags always would skip the lock. Leave it out.') is truthy
      block:
        - name: Run the study
          ansible.builtin.import_role:
            name: fsrig.testbed.bench
          tags: bench

        - name: Take only the steps that the tags choose
          ansible.builtin.include_tasks: tasks/ready.yml
          when: "'bench' not in __fsrig_chosen.steps"
          tags: always
      rescue:
        # A failed host would be left out of the next play, and the last one would end the playbook.
        - name: Keep the cause for the report
          ansible.builtin.set_fact:
            bench_stopped: "{{ ansible_failed_result.msg | default('a task failed') }}"
          tags: always
      always:
        # Its key is stored nowhere, so files that someone saved on it would be lost at a reboot.
        - name: Take down an encrypted stack that no runner has ended
          fsrig.testbed.filesystem:
            state: ended
            state_dir: "{{ ansible_facts.fsrig_held_in }}"
          register: __bench_ended
          ignore_errors: true
          when:
            - ansible_facts.fsrig_held_in | default('') is truthy
            - "'crypt' in bench_opened.needs.packages | default([])"
          tags: always

        # That failure must not keep the host locked, or withhold the report.
        - name: Say why the encrypted stack stays up
          ansible.builtin.debug:
            msg: "{{ __bench_ended.msg }}"
          when: __bench_ended is failed
          tags: always

        - name: Unlock the host
          ansible.builtin.import_role:
            name: fsrig.testbed.fsrig
            tasks_from: release
          tags: always

- name: Report
  hosts: all
  gather_facts: false
  tags: always
  tasks:
    - name: Say which claims hold
      ansible.builtin.import_role:
        name: fsrig.testbed.results
        tasks_from: report
      vars:
        __results_steps: "{{ __fsrig_chosen.steps }}"
      when: __fsrig_chosen.steps != []
