---
# The planner decides after each block whether there is another, so this loop is only a cap.
- name: Run one block after another
  ansible.builtin.include_tasks: block.yml
  loop: "{{ range(__bench_plan.turns) | list }}"
  loop_control:
    loop_var: __bench_turn
