---
- name: Check the study
  hosts: all
  gather_facts: false
  tasks:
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
      when: inventory_hostname is in bench_opened.finished or vm_down | default(false)

    - name: Provision the host and run its blocks
      block:
        - name: Run the study
          ansible.builtin.import_role:
            name: fsrig.testbed.bench
      rescue:
        # A failed host would be left out of the next play, and the last one would end the playbook.
        - name: Keep the cause for the report
          ansible.builtin.set_fact:
            bench_stopped: "{{ ansible_failed_result.msg | default('a task failed') }}"
      always:
        - name: Unlock the host
          ansible.builtin.import_role:
            name: fsrig.testbed.fsrig
            tasks_from: release

- name: Report
  hosts: all
  gather_facts: false
  tasks:
    - name: Say which claims hold
      ansible.builtin.import_role:
        name: fsrig.testbed.results
        tasks_from: report
