"""The options that the storage modules share."""


class ModuleDocFragment:
    DOCUMENTATION = """
options:
  erase: {description: "Consent tokens, as a list or with commas.", type: raw}
  state_dir: {description: Where fsrig keeps its records on the host., type: path, required: true}
"""

    TARGETS = """
options:
  targets: {description: The variable C(storage_targets). Kinds that do not apply are skipped., type: raw}
"""

    TEARDOWN = """
options:
  only:
    description:
      - With O(state=absent), the targets to remove, written as C(storage_targets) is. They go by their names.
      - Without it, all that the records list is removed.
    type: raw
"""
