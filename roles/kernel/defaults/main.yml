---
kernel_package: ""
kernel_file: ""
kernel_release: ""
kernel_source: ""
kernel_ref: ""
kernel_patches: []
kernel_config: {}
kernel_modules: []
kernel_args: ""
kernel_args_remove: ""
kernel_kexec: false
