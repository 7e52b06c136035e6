---
kernel_package: ""
kernel_file: ""
kernel_release: ""
kernel_args: ""
kernel_args_remove: ""
