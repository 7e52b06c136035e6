---
# The planner decides after each block whether there is another, so this loop is only a cap.
# Ansible loads a loop's includes all at once. In batches that double in size, those never reached cost little.
- name: Run one batch of blocks after another
  ansible.builtin.include_tasks: batch.yml
  loop: "{{ __bench_plan.batches }}"
  loop_control:
    loop_var: __bench_batch
