---
ipmctl_retry: false
