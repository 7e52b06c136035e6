---
- name: Run a study, which makes another filesystem
  ansible.builtin.import_playbook: ../../playbooks/bench.yml
  vars:
    bench_study: "{{ lookup('env', 'MOLECULE_SCENARIO_DIRECTORY') }}/files/study.yml"
    bench_results: "{{ molecule_ephemeral_directory }}/results"
    bench_disturbed: ignore

- name: Verify that fstab has followed
  hosts: all
  gather_facts: false
  tasks:
    - name: Compare the line with what is mounted
      ansible.builtin.shell: |
        set -eux
        uuid=$(blkid --probe --match-tag UUID --output value "$(findmnt -no SOURCE -t ext4 /mnt/fsrig/array)")
        test "$(findmnt --fstab -rno SOURCE,FSTYPE /mnt/fsrig/array)" = "UUID=$uuid ext4"
      changed_when: false
