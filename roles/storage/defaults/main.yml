---
storage_targets: []
storage_erase: []
