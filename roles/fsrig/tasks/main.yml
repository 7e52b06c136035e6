---
- name: Read the host's facts
  fsrig.testbed.host:
  when: fsrig_host is not defined
