---
# What all scenarios share: molecule -c molecule/shared/base.yml test -s NAME
# A scenario adds its variables, those of role vm too, under provisioner.inventory.group_vars.all.
prerun: false
dependency:
  name: galaxy
  enabled: false
driver:
  name: default
platforms:
  - name: vm
provisioner:
  name: ansible
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
    ANSIBLE_CALLBACK_RESULT_FORMAT: yaml
    ANSIBLE_DISPLAY_SKIPPED_HOSTS: "false"
  playbooks:
    create: ../../playbooks/molecule_create.yml
    destroy: ../../playbooks/molecule_destroy.yml
  inventory:
    group_vars:
      all:
        vm_name: molecule-${MOLECULE_SCENARIO_NAME}
scenario:
  test_sequence: [destroy, create, check, converge, idempotence, verify, destroy]
