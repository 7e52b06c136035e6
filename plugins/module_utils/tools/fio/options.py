"""The options of fio that a study may give outside a job file, and the kinds of their values."""

from __future__ import annotations

from ..base import Setting

ALIASES = {
    "blockalign": "ba",
    "blocksize": "bs",
    "blocksize_range": "bsrange",
    "blocksize_unaligned": "bs_unaligned",
    "fileoffset": "offset",
    "fill_fs": "fill_device",
    "io_limit": "io_size",
    "iomem": "mem",
    "nr_files": "nrfiles",
    "ratecycle": "rate_cycle",
    "ratemin": "rate_min",
    "readwrite": "rw",
    "timeout": "runtime",
    "wait_for_previous": "stonewall",
}

_KINDS = {
    "size": "ba bs filesize io_size lockmem offset offset_align offset_increment size zonerange zonesize",
    "time": "ramp_time runtime startdelay",
    "int": "fdatasync fsync iodepth loops nrfiles numjobs openfiles rwmixread rwmixwrite",
    "bool": """
        allow_file_create allrandrepeat atomic bs_is_seq_rand bs_unaligned buffered clat_percentiles
        create_fsync create_on_open create_serialize direct disable_bw disable_clat disable_lat disable_slat
        disk_util do_verify end_fsync exitall exitall_on_error file_append fill_device fixedbufs
        fsync_on_close group_reporting gtod_reduce hipri invalidate lat_percentiles norandommap nowait
        overwrite pre_read randrepeat refill_buffers registerfiles scramble_buffers serialize_overlap
        slat_percentiles softrandommap sqthread_poll thread time_based unlink unlink_each_loop
        userspace_reap verify_fatal zero_buffers
        allow_mounted_write block_error_percentiles cgroup_nodelete create_only dedupe_global
        disable_bw_measurement error_dump experimental_verify ignore_zone_limits log_alternate_epoch
        log_max_value log_offset log_prio log_store_compressed log_unix_epoch new_group per_job_logs
        read_beyond_wp read_iolog_chunked replay_no_stall stats stonewall trim_verify_zero unique_filename
        verify_dump verify_state_load verify_state_save
    """,
    "word": "ioengine rw",
}
_AS_TYPED = """
    bsrange bssplit buffer_compress_chunk buffer_compress_percentage buffer_pattern bwavgtime clocksource
    cmdprio cmdprio_bssplit cmdprio_class cmdprio_percentage continue_on_error cpumask cpus_allowed
    cpus_allowed_policy dedupe_mode dedupe_percentage dedupe_working_set_percentage description directory
    fadvise_hint fallocate file_service_type filename filename_format flow flow_id flow_sleep force_async
    gtod_cpu hipri_percentage hugepage-size ignore_error io_submit_mode iodepth_batch iodepth_batch_complete
    iodepth_batch_complete_max iodepth_batch_complete_min iodepth_batch_submit iodepth_low iomem_align
    iopsavgtime kb_base latency_percentile latency_run latency_target latency_window lockfile max_latency mem
    mem_align name nice nonvectored numa_cpu_nodes numa_mem_policy number_ios percentage_random
    percentile_list prio prioclass random_distribution random_generator randseed rate rate_cycle
    rate_ignore_thinktime rate_iops rate_iops_min rate_min rate_process rw_sequencer sqthread_poll_cpu ss
    ss_dur ss_ramp stat_type steadystate steadystate_duration steadystate_ramp_time sync sync_file_range
    thinktime thinktime_blocks thinktime_blocks_type thinktime_iotime thinktime_spin thp uncached verify
    verify_async verify_backlog verify_backlog_batch verify_interval verify_offset verify_pattern
    unified_rw_reporting verify_only write_barrier write_hint zonemode zoneskip
    cgroup cgroup_weight exec_postrun exec_prerun exit_what flow_watermark gid gpu_dev_id ioscheduler
    job_max_open_zones log_alternate_epoch_clock_id log_avg_msec log_compression log_compression_cpus
    log_entries log_hist_coarseness log_hist_msec max_open_zones merge_blktrace_file merge_blktrace_iters
    merge_blktrace_scalars opendir percentage_sequential profile read_iolog replay_align replay_redirect
    replay_scale replay_skip replay_time_scale rwmixcycle significant_figures trim_backlog trim_backlog_batch
    trim_percentage uid unit_base verify_async_cpus verifysort verifysort_nr wait_for write_bw_log
    write_hist_log write_iolog write_iops_log write_lat_log zone_reset_frequency zone_reset_threshold
    zonecapacity cmd_type
"""
# Not in the pinned release. Whether a host's fio has them is for its parser to say.
_LATER = """
    cmdprio_hint job_start_clock_id log_issue_time log_window_value num_range priohint ss_interval
    steadystate_check_interval thinkcycles verify_header_seed verify_write_sequence
"""

TYPED = {name: Setting(kind) for kind, names in _KINDS.items() for name in names.split()}
TYPED.update(filesize=Setting("size", takes_range=True), startdelay=Setting("time", takes_range=True))
TYPED.update({alias: TYPED[name] for alias, name in ALIASES.items() if name in TYPED})
KNOWN = frozenset([*TYPED, *ALIASES, *_AS_TYPED.split(), *_LATER.split()])
# Settings of fsrig's, which never reach fio.
OWN = {name: Setting("bool") for name in ("aligned", "huge_pages", "prewrite", "relocate")}
LOGS = ("write_bw_log", "write_hist_log", "write_iolog", "write_iops_log", "write_lat_log")
PATHS = ("directory", "filename", "filename_format", *LOGS)
CHOICES = {
    "clocksource": "gettimeofday clock_gettime cpu",
    "continue_on_error": "none read write io verify all 0 1",
    "cpus_allowed_policy": "shared split",
    "fadvise_hint": "0 1 random sequential noreuse",
    "fallocate": "none native posix keep truncate 0 1",
    "file_service_type": "random zipf pareto normal gauss roundrobin sequential",
    "io_submit_mode": "inline offload",
    "kb_base": "1024 1000",
    "lockfile": "none exclusive readwrite",
    "random_distribution": "random zipf pareto normal zoned zoned_abs",
    "random_generator": "tausworthe lfsr tausworthe64",
    "rate_process": "linear poisson",
    "rw_sequencer": "sequential identical",
    "sync": "none 0 sync 1 dsync",
    "verify": "0 md5 crc64 crc32 crc32c-intel crc32c crc16 crc7 sha1 sha256 sha512 sha3-224 sha3-256 "
    "sha3-384 sha3-512 xxhash meta pattern pattern_hdr null",
    "zonemode": "none strided zbd",
}

MAPPING_ENGINES = ("mmap", "libpmem", "dev-dax")
DATA_ENGINES = (
    *("sync", "psync", "vsync", "pvsync", "pvsync2", "aio", "libaio", "io_uring", "posixaio", "splice"),
    *MAPPING_ENGINES,
)
TRIM_ENGINES = tuple(it for it in DATA_ENGINES if it not in ("vsync", "libpmem", "dev-dax"))
_OF_ENGINES = {
    "io_uring": "fixedbufs force_async nonvectored registerfiles sqthread_poll sqthread_poll_cpu cmd_type",
    "io_uring pvsync2": "hipri uncached",
    "io_uring pvsync2 libaio aio": "nowait",
    "io_uring libaio aio": "cmdprio cmdprio_bssplit cmdprio_class cmdprio_hint cmdprio_percentage",
    "libaio aio": "userspace_reap",
    "pvsync2": "hipri_percentage",
    "mmap": "thp",
    "filestat dirstat": "stat_type",
}
# The options that only some engines have, with those engines.
ENGINE_OPTIONS = {name: engines.split() for engines, names in _OF_ENGINES.items() for name in names.split()}
METADATA_ENGINES = (
    *("falloc", "ftruncate", "filecreate", "filestat", "filedelete"),
    *("dircreate", "dirstat", "dirdelete"),
)
