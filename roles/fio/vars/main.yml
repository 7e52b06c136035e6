---
__fio_source:
  version: "{{ fio_version }}"
  version_sha256: "{{ fio_version_sha256 }}"
  keep_files_patch: "{{ fio_keep_files_patch }}"
  tarball: "{{ fio_tarball }}"
  sha256: "{{ fio_sha256 }}"
  git_url: "{{ fio_git_url }}"
  git_ref: "{{ fio_git_ref }}"
  patches: "{{ fio_patches }}"
  keep_files: "{{ fio_keep_files }}"
  system: "{{ fio_system }}"
