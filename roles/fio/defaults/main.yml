---
# Debian's source package has upstream's tarball unchanged, so one checksum serves both.
fio_version: "3.33"
fio_version_sha256: d2410e13e0f379d061d077cc5ae325835bb7c6186aa7bafc1df954cbc9b014fc
fio_keep_files_patch: libpmem-keep-written-files.patch

fio_tarball: ""
fio_sha256: ""
fio_git_url: ""
fio_git_ref: HEAD
fio_patches: []
fio_keep_files: true
fio_system: false
fio_needs_libpmem: false
