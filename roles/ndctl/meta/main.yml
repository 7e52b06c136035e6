---
dependencies:
  - fsrig.testbed.fsrig
