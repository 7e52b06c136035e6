---
# In check mode the lock is only tested. Reading the disks would disturb the samples of a run.
- name: Read the host's facts, unless a run has locked it
  fsrig.testbed.host:
    hold: taken
    state_dir: "{{ fsrig_state_dir }}"
    timeout: "{{ fsrig_hold_timeout }}"
  check_mode: true
  changed_when: false

- name: Look at the storage
  fsrig.testbed.storage_survey:
    folder: "{{ fsrig_state_dir }}"
  register: __discover_found

- name: Plan the studies and write the inventory  # noqa: run-once[task]
  fsrig.testbed.discover:
    inventory: "{{ discover_inventory }}"
  run_once: true
