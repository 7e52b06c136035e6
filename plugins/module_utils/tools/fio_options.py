"""The options of fio that a study may give outside a job file, and the kinds of their values."""

from __future__ import annotations

from .base import Setting

ALIASES = {
    "blockalign": "ba",
    "blocksize": "bs",
    "blocksize_range": "bsrange",
    "fileoffset": "offset",
    "fill_fs": "fill_device",
    "io_limit": "io_size",
    "iomem": "mem",
    "nr_files": "nrfiles",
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
"""

TYPED = {name: Setting(kind) for kind, names in _KINDS.items() for name in names.split()}
TYPED.update({alias: TYPED[name] for alias, name in ALIASES.items() if name in TYPED})
KNOWN = frozenset([*TYPED, *ALIASES, *_AS_TYPED.split()])
# Settings of fsrig's, which never reach fio.
OWN = {"huge_pages": Setting("bool"), "prewrite": Setting("bool")}

MAPPING_ENGINES = ("mmap", "libpmem")
DATA_ENGINES = (
    *("sync", "psync", "vsync", "pvsync", "pvsync2", "aio", "libaio", "io_uring", "posixaio", "splice"),
    *MAPPING_ENGINES,
)
METADATA_ENGINES = (
    "falloc",
    "ftruncate",
    "filecreate",
    "filestat",
    "filedelete",
    "dircreate",
    "dirstat",
    "dirdelete",
)
