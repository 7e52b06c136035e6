---
# The planner decides after each block whether there is another, so this loop is only a cap.
# Ansible loads a loop's includes all at once. In batches, those that are never reached cost little.
- name: Run one batch of blocks after another
  ansible.builtin.include_tasks: batch.yml
  loop: "{{ range(0, __bench_plan.turns, __bench_batch) | list }}"
  loop_control:
    loop_var: __bench_first
