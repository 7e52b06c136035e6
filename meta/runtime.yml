---
requires_ansible: ">=2.19.0"
plugin_routing:
  modules:
    cxl_region: {action_plugin: fsrig.testbed.relay}
    filesystem: {action_plugin: fsrig.testbed.relay}
    kernel: {action_plugin: fsrig.testbed.relay}
    memmap: {action_plugin: fsrig.testbed.relay}
    packages: {action_plugin: fsrig.testbed.relay}
    pmem_goal: {action_plugin: fsrig.testbed.relay}
    pmem_namespace: {action_plugin: fsrig.testbed.relay}
    preflight: {action_plugin: fsrig.testbed.relay}
    reboot_losses: {action_plugin: fsrig.testbed.relay}
    storage: {action_plugin: fsrig.testbed.relay}
    storage_survey: {action_plugin: fsrig.testbed.relay}
