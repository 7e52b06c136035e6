---
# Variables for one host go in a file of its name. They override the inventory and group_vars/.
#
# vm_memory: 8g
