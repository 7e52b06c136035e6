---
__kernel_asked: "{{ [kernel_package, kernel_file, kernel_release, kernel_args, kernel_args_remove] | select }}"
__kernel_folder: "{{ fsrig_prefix }}/kernel"
__kernel_sources: "{{ [kernel_file] | flatten | select | map('expanduser') | map('realpath') }}"
__kernel_files: "{{ [__kernel_folder] | product(__kernel_sources | map('basename')) | map('path_join') }}"
