---
- name: Run one block after another
  ansible.builtin.include_tasks: block.yml
  loop: "{{ range(__bench_batch) | list }}"
  loop_control:
    loop_var: __bench_turn
