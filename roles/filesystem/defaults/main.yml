---
filesystem_target: ""
filesystem_recipe: ""
filesystem_fresh: false
filesystem_claim_others: false
filesystem_skip_unsupported: "{{ filesystem_fresh }}"
