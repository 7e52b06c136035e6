---
argument_specs:
  main:
    short_description: Fetch samples as they are taken, and write the report
    description: >-
      Follows the block that the `bench` role has started, through lost connections and crashes, and takes
      its settings from that role. The entry point `report` writes the report, and fails unless everything
      was measured.
    options: {}
