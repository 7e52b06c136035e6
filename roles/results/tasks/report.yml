---
- name: Report, and hand on the verdicts even if the run is incomplete
  block:
    - name: Write the report  # noqa: run-once[task]
      fsrig.testbed.bench_report:
        anonymous: "{{ bench_anonymous | default(false) }}"
        steps: "{{ __results_steps | default(omit) }}"
      run_once: true
      # A run that was already finished has not been through the bench role, and must not be taken up by its next use.
      register: __bench_used  # noqa: var-naming[no-role-prefix]
  always:
    - name: Note the outcome, for later tasks and plays
      ansible.builtin.set_fact:
        bench_outcome: "{{ __bench_used.outcome }}"  # noqa: var-naming[no-role-prefix]
      when: __bench_used.outcome is defined

    - name: Hand the outcome to AWX and ansible-runner
      ansible.builtin.set_stats:
        data: {bench_outcome: "{{ bench_outcome }}"}
        aggregate: false
      when: __bench_used.outcome is defined
