---
fio_tarball: ""
fio_sha256: ""
fio_git_url: ""
fio_git_ref: HEAD
fio_patches: []
fio_keep_files: true
fio_system: false
fio_needs_libpmem: false
