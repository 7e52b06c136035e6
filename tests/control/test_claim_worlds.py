"""Each shipped claim holds in a world that is as its publication describes, and fails in one that is not.

The worlds are written from the publications' figures and words. Nothing in them is read from a claim.
"""

import functools
import math
import random

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.units import KIB, MIB
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.model import Sample
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.axes import Variant
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study, shipped_studies
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.select import points
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts.judging import judge
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts.scope import axes_of


def times(factor, workload, metric, **where):
    """A world is a list of these. Every value is 1, times each factor whose conditions its point meets."""
    wanted = {"workload": workload, "metric": metric, **where}

    def at(point):
        allowed = ((point.get(key), it if isinstance(it, tuple) else (it,)) for key, it in wanted.items())
        if not all(value in choices for value, choices in allowed):
            return 1
        return factor(point) if callable(factor) else factor

    return at


class Exactly(float):
    """A factor that overrides the others, for a value that they make zero."""

    def __rmul__(self, _):
        return float(self)


xfs = functools.partial(times, filesystem="xfs")
ext4 = functools.partial(times, filesystem="ext4")

OVERWRITE = ("overwrite", "bandwidth")
CLOSSON = [
    times(3.7e9, "create", "bandwidth"),
    times(1.4e9, *OVERWRITE),
    xfs(2.4 / 1.4, *OVERWRITE, writers=2),
    ext4(1.048 / 1.4, *OVERWRITE, writers=2),
]
NOT_CLOSSON = {
    "creation-alike": ext4(0.7, "create", "bandwidth"),
    "one-writer-alike": ext4(0.7, *OVERWRITE, writers=1),
    "xfs-gains-from-two": xfs(1.4 / 2.4, *OVERWRITE, writers=2),
    "ext4-gains-nothing": ext4(2.4 / 1.048, *OVERWRITE, writers=2),
    "xfs-ahead-with-two": ext4(2.4 / 1.048, *OVERWRITE, writers=2),
    "xfs-scales": xfs(1.7 / 2.4, *OVERWRITE, writers=2),
    "ext4-falls": ext4(1.4 / 1.048, *OVERWRITE, writers=2),
    "xfs-leads-with-two": ext4(2 / 1.048, *OVERWRITE, writers=2),
}

PAGES = ("faults", "page_rate")
HANSEN = [
    times(lambda point: 1e6 * point["tasks"] ** 0.7, *PAGES),
    ext4(0.8, *PAGES, tasks=80),
    xfs(0.7, *PAGES, tasks=80),
    times(lambda point: point["tasks"] ** -0.5, *PAGES, mode="threads"),
    times(0.99, *PAGES, backing="ram"),
    ext4(2.93, "profile", "spin_lock_share"),
    xfs(2.93 + 12.49, "profile", "spin_lock_share"),
    ext4(1.1, "faults", "first_page_rate"),
    # Pages are dirtied again in the cache, so few of the stores reach even a saturated disk.
    times(99, "faults", ("unblocked_share", "unwritten_share")),
]
NOT_HANSEN = {
    "ext4-slower-than-ext3": ext4(1 / 0.8, *PAGES, tasks=80),
    "xfs-slower-than-ext3": xfs(1 / 0.7, *PAGES, tasks=80),
    "short-of-linear": xfs(80**0.3 / 0.7, *PAGES, tasks=80),
    "threads-scale-worse": times(lambda point: point["tasks"] ** 0.5, *PAGES, mode="threads"),
    "ram-no-faster": times(2, *PAGES, backing="ram"),
    "xfs-spins-more": xfs(0.15, "profile", "spin_lock_share"),
    "ext4-allocates-faster": xfs(1.3, "faults", "first_page_rate"),
    "faults-not-writes": times(0.4, "faults", "unblocked_share"),
}

STORES, SETS = ("stores", "iops"), ("kyoto", "set_rate")
IWATA = [
    times(1 / 100, *STORES, ioengine="mmap", huge_pages=True),
    times(1 / 3, *STORES, ioengine="mmap", huge_pages=False),
    times(1 / 100, *SETS, persist="msync", huge_pages=True),
    times(1 / 3, *SETS, persist="msync", huge_pages=False),
    times(2 * MIB, "unaligned", "largest_page_size"),
    times(lambda point: 2 * MIB if point["huge_pages"] else point["bs"], "sweep", "flushed_per_msync"),
    times(lambda point: 1.5 * point["bs"] / (2 * MIB), "sweep", "bandwidth", huge_pages=True),
    times(1.5, "flush", "sync_latency_mean", huge_pages=False),
]
NOT_IWATA = {
    "fio-msync-far-slower": times(70, *STORES, ioengine="mmap"),
    "kyoto-msync-far-slower": times(70, *SETS, persist="msync"),
    "mapped-with-huge-pages": times(1 / 512, "unaligned", "largest_page_size"),
    "flushes-512-times": times(1 / 512, "sweep", "flushed_per_msync", huge_pages=True, bs=4 * KIB),
    "fio-faster-without": times(30, *STORES, ioengine="mmap", huge_pages=True),
    "kyoto-faster-without": times(30, *SETS, persist="msync", huge_pages=True),
    # The 512 faults still make the stores slower.
    "one-huge-flush-wins": times(1 / 1.5, "flush", "sync_latency_mean", huge_pages=False),
}

FLUSHED = ("stores", "flushed_per_msync")
REBUILT = [times(4 * KIB, *FLUSHED), times(512, *FLUSHED, kernel="pmd"), times(1 / 30, *STORES, kernel="pmd")]
NOT_REBUILT = {
    "flushes-512-times": times(1 / 512, *FLUSHED, kernel="pmd"),
    "flushes-what-was-asked": times(512, *FLUSHED, kernel="no-pmd"),
    "faster-without": times(30, *STORES, kernel="pmd"),
}

PSYNC, LIBPMEM = ("psync", "bandwidth"), ("libpmem", "bandwidth")
INTEL = [
    xfs(lambda point: 1.3 if point["numjobs"] > 15 else 1, *PSYNC, rw="randread", bs=256),
    xfs(lambda point: 1.3 if point["numjobs"] > 12 else 1, *PSYNC, rw="read", bs=256),
    xfs(1.3, *PSYNC, rw=("randwrite", "write"), bs=(256, 4 * KIB, 8 * KIB)),
    xfs(2 * MIB, "libpmem", "page_size"),
    ext4(4 * KIB, "libpmem", "page_size"),
    times(0, "mechanism", "cached_share"),
    times(0.001, "mechanism", "calls_per_operation", ioengine="libpmem"),
]


def crossing(point):
    """Behind on few threads and ahead on many, which averages to a tie."""
    return {1: 0.71, 4: 0.9, 16: 1.12, 28: 1.4}[point["numjobs"]]


NOT_INTEL = {
    "xfs-huge-mappings": xfs(1 / 512, "libpmem", "page_size"),
    "dax-bypasses-page-cache": ext4(Exactly(100), "mechanism", "cached_share", ioengine="libpmem"),
    # An msync after each write, and a psync that serves its reads from a buffer.
    "libpmem-makes-no-calls": ext4(500, "mechanism", "calls_per_operation", ioengine="libpmem"),
    "psync-calls-the-kernel": xfs(0.5, "mechanism", "calls_per_operation", ioengine="psync"),
}
for order, read, write in (("random", "randread", "randwrite"), ("sequential", "read", "write")):
    NOT_INTEL |= {
        f"{order}-psync-reads": xfs(crossing, *PSYNC, rw=read, bs=8 * KIB),
        f"{order}-psync-small-reads": ext4(1.3, *PSYNC, rw=read, bs=256, numjobs=(16, 28)),
        f"{order}-psync-writes": ext4(1.3, *PSYNC, rw=write, bs=4 * KIB),
        f"{order}-psync-large-writes": xfs(crossing, *PSYNC, rw=write, bs=64 * KIB),
        f"{order}-libpmem-reads": xfs(crossing, *LIBPMEM, rw=read),
        f"{order}-libpmem-writes": xfs(crossing, *LIBPMEM, rw=write, bs=256),
    }

# Where the article says "much" or "way", one side leads threefold, and where it says "slight", by 8%.
ARRAY = [
    ext4(3, "mkfs", "mkfs_time"),
    ext4(3, "fsck", "fsck_time"),
    xfs(3, "bonnie", "write_bandwidth"),
    ext4(1.08, "bonnie", "seek_rate", mode="normal"),
    ext4(3, "files", ("create_rate", "delete_rate")),
    xfs(1.3, "sync-files", ("create_rate", "delete_rate")),
    xfs(1.3, "sequential", "write_bandwidth", mode="sync"),
    ext4(1.3, "sequential", "read_bandwidth", mode="sync"),
    xfs(3, "random", "write_bandwidth"),
    xfs(2, "random", "warm_read_gain"),
    xfs(1.3, "barriers", "barrier_slowdown"),
    xfs(1.3, "untar", ("untar_time", "sync_time")),
    ext4(1.3, "untar", ("warm_cat_time", "cold_cat_time")),
    ext4(1.08, "mariadb", "prepare_time"),
    ext4(1.15, "sql-bench", "total_time"),
    xfs(3, "postgresql", "prepare_time"),
    ext4(3, "postgresql", "complex_rate"),
    ext4(2.2, "pgbench", "transaction_rate"),
    ext4(6, "sequential", "fragments", mode="normal"),
    ext4(3, "sequential", "fragments", mode="sync"),
    times(70, "sparse", "fragments"),
]
# A lead of 11% is not "much", and a tenfold one is not "slight".
NOT_ARRAY = {
    "mkfs": xfs(2.7, "mkfs", "mkfs_time"),
    "fsck": xfs(2.7, "fsck", "fsck_time"),
    "bonnie-write": ext4(2.7, "bonnie", "write_bandwidth"),
    "bonnie-rewrite": xfs(1.3, "bonnie", "rewrite_bandwidth", mode="sync"),
    "bonnie-read": ext4(1.3, "bonnie", "read_bandwidth", mode="normal"),
    "bonnie-seeks": ext4(10, "bonnie", "seek_rate", mode="normal"),
    "bonnie-sync-seeks": ext4(1.3, "bonnie", "seek_rate", mode="sync"),
    "bonnie-create": xfs(2.7, "files", "create_rate"),
    "bonnie-delete": xfs(2.7, "files", "delete_rate"),
    "bonnie-sync-create": ext4(1.3, "sync-files", "create_rate"),
    "bonnie-sync-delete": ext4(1.3, "sync-files", "delete_rate"),
    "sequential-write": xfs(1.3, "sequential", "write_bandwidth", mode="normal"),
    "sequential-read": xfs(1.3, "sequential", "read_bandwidth", mode="normal"),
    "sequential-sync-write": ext4(1.3, "sequential", "write_bandwidth", mode="sync"),
    "sequential-sync-read": xfs(1.3, "sequential", "read_bandwidth", mode="sync"),
    "ext4-sync-read": times(1.3, "sequential", "read_bandwidth", mode="normal"),
    "random-write": ext4(2.7, "random", "write_bandwidth"),
    "random-read-cached": ext4(2, "random", "warm_read_gain"),
    "barriers": ext4(1.3, "barriers", "barrier_slowdown"),
    "untar": ext4(1.3, "untar", "untar_time"),
    "untar-sync": ext4(1.3, "untar", "sync_time"),
    "warm-cat": xfs(1.3, "untar", "warm_cat_time"),
    "cold-cat": xfs(1.3, "untar", "cold_cat_time"),
    "mysql-prepare": ext4(10, "mariadb", "prepare_time"),
    "mysql-simple": xfs(1.3, "mariadb", "simple_rate"),
    "mysql-complex": ext4(1.3, "mariadb", "complex_rate"),
    "mysql-bench": xfs(1.3, "sql-bench", "total_time"),
    "postgresql-prepare": ext4(2.7, "postgresql", "prepare_time"),
    "postgresql-simple": ext4(1.3, "postgresql", "simple_rate"),
    "postgresql-complex": xfs(2.7, "postgresql", "complex_rate"),
    "pgbench-init": xfs(1.3, "pgbench", "init_time"),
    "pgbench-run": xfs(1.3, "pgbench", "transaction_rate"),
    "untar-fragments": ext4(1.5, "untar", "fragments"),
    "sequential-fragments": xfs(6, "sequential", "fragments"),
    "xfs-large-files-whole": xfs(2, "sequential", "fragments"),
    "ext4-sync-fragments": ext4(2, "sequential", "fragments", mode="sync"),
    "random-fragments": xfs(1 / 50, "sparse", "fragments"),
}

WRITES = ("writes", "write_bandwidth")
PERCONA = [
    xfs(97, *WRITES),
    ext4(lambda point: 87 if point["threads"] == 1 else 74, *WRITES, io="sync"),
    ext4(120, *WRITES, io="async"),
]
NOT_PERCONA = {
    "ext4-falls": ext4(87 / 74, *WRITES, io="sync", threads=4),
    "xfs-ahead-sync": ext4(97 / 74, *WRITES, io="sync", threads=4),
    "ext4-ahead-async": xfs(120 / 97, *WRITES, io="async"),
    "async-threads-alike": xfs(0.6, *WRITES, io="async", threads=1),
    "ext4-falls-by": ext4(0.5, *WRITES, io="sync", threads=4),
    "xfs-leads-by": xfs(2, *WRITES, io="sync"),
    "ext4-leads-by": ext4(2, *WRITES, io="async"),
}

FILES, SERVED = ("fs_mark", "file_rate"), ("dbench", "bandwidth")
fast, full = (functools.partial(times, filesystem=name) for name in ("fast", "full"))
SHIRWADKAR = [
    full(1475.1, *FILES),
    fast(4309.8, *FILES),
    full(33.32, *SERVED, clients=2),
    fast(70.87, *SERVED, clients=2),
    full(90.48, *SERVED, clients=10),
    fast(110.12, *SERVED, clients=10),
]
NOT_SHIRWADKAR = {
    "fs_mark-gains": fast(1475.1 / 4309.8, *FILES),
    "dbench-2-gains": fast(33.32 / 70.87, *SERVED, clients=2),
    "dbench-10-gains": fast(90.48 / 110.12, *SERVED, clients=10),
    "fs_mark-gains-by": fast(0.5, *FILES),
    "dbench-2-gains-by": fast(0.6, *SERVED, clients=2),
    "dbench-10-gains-by": fast(2, *SERVED, clients=10),
}

FILE = ("file", "bandwidth")
passthrough = functools.partial(times, filesystem="passthrough")
BALSINI = [
    times(value, *FILE, rw=rw, filesystem=name)
    for rw, row in {
        "read": (471, 1791, 1839),
        "write": (95, 1068, 1322),
        "randread": (25, 860, 1135),
        "randwrite": (76, 813, 1005),
    }.items()
    for name, value in zip(("fuse", "passthrough", "native"), row, strict=True)
]
NOT_BALSINI = {
    "reads-gain": passthrough(471 / 1791, *FILE, rw="read"),
    "others-gain-much": passthrough(1.2 * 76 / 813, *FILE, rw="randwrite"),
    "close-to-native": passthrough(0.6, *FILE, rw="write"),
    "read-gains-by": passthrough(0.5, *FILE, rw="read"),
    "write-gains-by": passthrough(0.5, *FILE, rw="write"),
    "randread-gains-by": passthrough(0.5, *FILE, rw="randread"),
    "randwrite-gains-by": passthrough(2, *FILE, rw="randwrite"),
}

SIZES, KINDS, THREADS, SOCKETS = ((name, "bandwidth") for name in ("sizes", "stores", "threads", "sockets"))
# The rules give directions, so these sizes are made up, but for one: the medium is written in 256 B.
YANG = [
    times(lambda point: min(point["bs"] / 256, 1), *SIZES, rw="randwrite"),
    times(lambda point: 1.4 if point["bs"] > 256 else 0.9, *KINDS, direct=True),
    times(lambda point: min(point["numjobs"], 4 * (4 / point["numjobs"]) ** 0.2), *THREADS, rw="write"),
    times(lambda point: {"randread": 3, "randrw": 1.5, "randwrite": 1}[point["rw"]], *SOCKETS),
    times(lambda point: 0.1 if point["rw"] == "randrw" else 0.6, *SOCKETS, place="remote"),
]
NOT_YANG = {
    "small-stores-waste": times(4, *SIZES, rw="randwrite", bs=64),
    # As on DRAM, where only the cost of a request holds small stores back.
    "small-stores-need-locality": times(1 / 4, *SIZES, rw="write", bs=64),
    "non-temporal-wins": times(1.4, *KINDS, direct=False),
    "writes-fall-with-threads": times(lambda point: max(point["numjobs"] / 4, 1) ** 0.2, *THREADS),
    "remote-slower": times(1 / 0.6, *SOCKETS, place="remote", rw="randread"),
    "remote-mix-slowest": times(6, *SOCKETS, place="remote", rw="randrw"),
}

SCHEDULED, INTERFACES = ("schedulers", "iops"), ("interfaces", "iops")
ONE_AND_TEN = {"none": (314, 3004), "kyber": (262, 2476), "mq-deadline": (277, 2033), "bfq": (199, 996)}
REN = [
    times(lambda point: ONE_AND_TEN[point["scheduler"]][point["numjobs"] == 10], *SCHEDULED),
    times(lambda point: {"psync": 94.6, "libaio": 81.1, "io_uring": 81.3}[point["ioengine"]], *INTERFACES),
    times(112.9 / 81.3, "polled-completion", "iops", hipri=True),
    times(108.6 / 81.3, "polled-submission", "iops", sqthread_poll=True),
]
NOT_REN = {
    "schedulers-cost": times(314 / 277, *SCHEDULED, scheduler="mq-deadline"),
    "bfq-costs-most": times(262 / 199, *SCHEDULED, scheduler="bfq"),
    "none-and-kyber-scale": times(0.6, *SCHEDULED, scheduler="kyber", numjobs=10),
    "locks-limit-scaling": times(2770 / 2033, *SCHEDULED, scheduler="mq-deadline", numjobs=10),
    "async-alike": times(1.15, *INTERFACES, ioengine="io_uring"),
    "psync-slightly-ahead": times(0.8, *INTERFACES, ioengine="psync"),
    "polled-completion-gains": times(81.3 / 112.9, "polled-completion", "iops", hipri=True),
    "polled-submission-gains": times(81.3 / 108.6, "polled-submission", "iops", sqthread_poll=True),
    "bfq-costs-by": times(1.3, *SCHEDULED, scheduler="bfq"),
    "bfq-costs-by-with-ten": times(1.5, *SCHEDULED, scheduler="bfq", numjobs=10),
}

MIXED, CLEAR = ("aes", "read_bandwidth"), ("null-cipher", "bandwidth")
AES = {"raw": 1126, "luks": 147, "same-cpu": 136, "crypt-cpus": 166, "no-queues": 2 * 147}
NULL = {"raw": (508, 516), "queued": (80.6, 40.4), "no-read-q": (295, 38.9), "no-write-q": (114, 277)}
KORCHAGIN = [
    times(lambda point: AES[point["filesystem"]], *MIXED),
    times(lambda point: NULL[point["filesystem"]][point["rw"] == "write"], *CLEAR),
]
NOT_KORCHAGIN = {
    # As on a disk that is slower than the cipher.
    "encryption-slows": times(150 / 1126, *MIXED, filesystem="raw"),
    "same-cpu-changes-little": times(2, *MIXED, filesystem="same-cpu"),
    "crypt-cpus-changes-little": times(0.5, *MIXED, filesystem="crypt-cpus"),
    "no-queues-gains": times(0.55, *MIXED, filesystem="no-queues"),
    "null-cipher-slows": times(6, *CLEAR, filesystem="queued", rw="read"),
    "reads-gain": times(0.3, *CLEAR, filesystem="no-read-q"),
    "writes-gain": times(0.16, *CLEAR, filesystem="no-write-q"),
    "encryption-slows-by": times(3, *MIXED, filesystem="luks"),
    "reads-gain-by": times(0.5, *CLEAR, filesystem="no-read-q"),
    "writes-gain-by": times(0.5, *CLEAR, filesystem="no-write-q"),
}

snapshot = functools.partial(times, filesystem="snapshot")
RATE, WRITTEN = "write_bandwidth", "write_amplification"
# One of the post's vmstat lines has 938 KiB written for 413 KiB read, and each request reads its own size.
ZAITSEV = [
    times(159, "large-file", RATE),
    snapshot(25 / 159, "large-file", RATE),
    snapshot(16 * KIB, "large-file", "read_bytes_per_op"),
    snapshot(938 / 413, "large-file", WRITTEN),
    times(lambda point: 33 if point["requests"] < 1000 else 71, "small-file", RATE),
    times(lambda point: 1 + 1.27 * min(1, 1024 / point["requests"]), "small-file", WRITTEN),
]
NOT_ZAITSEV = {
    # A snapshot that redirects each write, and so copies nothing.
    "first-write-reads": snapshot(0.01, "large-file", "read_bytes_per_op"),
    "first-write-writes-twice": snapshot(0.5, "large-file", WRITTEN),
    "snapshot-slows": snapshot(5.5, "large-file", RATE),
    # One that copies at every write.
    "rewrites-copy-nothing": times(2.1, "small-file", WRITTEN, requests=20000),
    "rewrites-recover": times(33 / 71, "small-file", RATE, requests=20000),
    # The three operations that the author expected, and nothing more.
    "snapshot-slows-by": snapshot(53 / 25, "large-file", RATE),
}

# Read-write transactions a second, their standard deviation over their mean, and read-only transactions.
CHARTS = {
    "ext4": (9900, 0.09, 56400),
    "xfs": (7900, 0.09, 55300),
    "btrfs": (3900, 0.36, 48200),
    "btrfs-native": (5200, 0.34, 48800),
    "zfs": (4400, 0.09, 39300),
    "zfs-native": (4900, 0.11, 39400),
}
COMMITS, SPREAD = ("read-write", "transaction_rate"), ("read-write", "throughput_spread")
SELECTS = ("read-only", "transaction_rate")
VONDRA = [
    times(value, *what, filesystem=name)
    for name, row in CHARTS.items()
    for value, what in zip(row, (COMMITS, SPREAD, SELECTS), strict=True)
]
NOT_VONDRA = {
    "ext4-writes-fastest": times(9900 / 4900, *COMMITS, filesystem="zfs-native"),
    "xfs-far-ahead-of-btrfs": times(1.8, *COMMITS, filesystem="btrfs"),
    "xfs-far-ahead-of-zfs": times(1.6, *COMMITS, filesystem="zfs"),
    "btrfs-prefers-its-own-stripe": times(5200 / 3900, *COMMITS, filesystem="btrfs"),
    "zfs-prefers-its-own-stripe": times(4900 / 4400, *COMMITS, filesystem="zfs"),
    "btrfs-is-unsteady": times(0.1 / 0.36, *SPREAD, filesystem="btrfs"),
    "zfs-is-steadier-than-btrfs": times(0.3 / 0.11, *SPREAD, filesystem="zfs-native"),
    "reads-alike": xfs(0.8, *SELECTS),
    "btrfs-reads-slower": times(56400 / 48200, *SELECTS, filesystem="btrfs"),
    "zfs-reads-slower-still": times(48200 / 39300, *SELECTS, filesystem="zfs"),
}

# The published machine's cores, the published world, and for each claim a change that makes it false.
WORLDS = {
    "concurrent-writes": (16, CLOSSON, NOT_CLOSSON),
    "dax-msync": (1, IWATA, NOT_IWATA),
    "dax-msync-rebuilt": (1, REBUILT, NOT_REBUILT),
    "mmap-faults": (80, HANSEN, NOT_HANSEN),
    "pmem-fio": (28, INTEL, NOT_INTEL),
    "raid-server": (8, ARRAY, NOT_ARRAY),
    "direct-ssd": (8, PERCONA, NOT_PERCONA),
    "fast-commit": (8, SHIRWADKAR, NOT_SHIRWADKAR),
    "io-schedulers": (10, REN, NOT_REN),
    "dm-crypt": (4, KORCHAGIN, NOT_KORCHAGIN),
    "lvm-snapshot": (1, ZAITSEV, NOT_ZAITSEV),
    "fuse-passthrough": (8, BALSINI, NOT_BALSINI),
    "postgres-filesystems": (4, VONDRA, NOT_VONDRA),
    "optane-guide": (24, YANG, NOT_YANG),
}
CLAIMS = [(name, claim) for name, (_, _, changes) in WORLDS.items() for claim in changes]
shipped = functools.cache(load_study)


def verdict(name, claim_id, world, cores=None):
    study, cores, draw = shipped(name), cores or WORLDS[name][0], random.Random(1)
    claim, samples = study.claims[claim_id], []
    noise = 0 if study.workloads[claim.workload].metrics[claim.metric].mechanism else 0.005
    backings = ["disk", "ram"] if "backing" in claim.compare else ["disk"]
    for point in points(axes_of(study, claim.workload, cores) | {"backing": backings}):
        level = math.prod(at({"workload": claim.workload, "metric": claim.metric, **point}) for at in world)
        target, variant = point.pop("backing"), Variant({it.name: point.pop(it.name) for it in study.axes})
        for number in range(1, 7):
            samples.append(Sample("", "", target, number, 1, variant, claim.workload, point, "ok"))
            samples[-1].metrics[claim.metric] = level * draw.lognormvariate(0, noise)
    return judge(study, claim, samples, cores, backings={each: each for each in backings}).verdict


def test_every_shipped_claim_has_its_worlds():
    assert set(CLAIMS) == {(name, claim) for name in shipped_studies() for claim in shipped(name).claims}


@pytest.mark.parametrize(("name", "claim"), CLAIMS)
def test_a_claim_holds_as_published_and_is_contradicted_otherwise(name, claim):
    _, world, changes = WORLDS[name]
    assert verdict(name, claim, world) == "holds"
    assert verdict(name, claim, [*world, changes[claim]]) == "contradicted"


def test_perfect_scaling_bears_out_the_thesis_and_not_the_published_size():
    world = [*CLOSSON, xfs(2.8 / 2.4, *OVERWRITE, writers=2)]
    assert verdict("concurrent-writes", "xfs-gains-from-two", world) == "holds"
    assert verdict("concurrent-writes", "xfs-scales", world) == "contradicted"


@pytest.mark.parametrize("claim", ["ext4-slower-than-ext3", "xfs-slower-than-ext3"])
def test_one_socket_cannot_contradict_what_was_seen_on_eight(claim):
    assert verdict("mmap-faults", claim, HANSEN, cores=10) == "not-testable"
