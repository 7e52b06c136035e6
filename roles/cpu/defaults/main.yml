---
cpu_state: tuned
cpu_list: ""
cpu_governor: performance
cpu_turbo: null
cpu_smt: null
