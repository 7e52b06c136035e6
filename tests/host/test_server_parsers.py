"""The raid-server tools' parsers, on output captured from the real programs."""

from functools import partial
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.tools import TOOLS, sysbench
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.base import Invalid, SampleError
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.databases import pgbench, sql_bench
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.files import bonnie, fsck

DATA = Path(__file__).parents[1] / "data/server"
PARSERS = {
    "bonnie": bonnie.parse,
    "sysbench-fileio": lambda text: sysbench.parse(text, "events", "reads", "writes"),
    "sysbench-oltp": lambda text: sysbench.parse(text, "events", "transactions", "retries"),
    "pgbench": pgbench.parse,
    "pgbench-timed": pgbench.parse,
    "sql-bench": partial(sql_bench.require_finished, "create"),
    **{f"fsck-{kind}": partial(fsck.require_full_check, kind) for kind in ("xfs", "ext4", "btrfs")},
}


def captured(name):
    return (DATA / f"{name}.txt").read_text()


def test_bonnie_gives_bytes_and_seconds_and_no_number_for_a_phase_that_was_too_fast():
    assert bonnie.parse(captured("bonnie")) == pytest.approx(
        {
            "write_bandwidth": 337633 * 1024,
            "rewrite_bandwidth": 754781 * 1024,
            "read_bandwidth": None,
            "seek_rate": 41400,
            "create_rate": 3874,
            "stat_rate": None,
            "delete_rate": 6030,
            "random_create_rate": 1585,
            "random_stat_rate": None,
            "random_delete_rate": 7120,
            "write_cpu": 71,
            "rewrite_cpu": 59,
            "read_cpu": None,
            "seek_cpu": 207,
            "write_latency_max": 0.00035,
            "seek_latency_max": 0.018121,
            "create_latency_max": 0.067093,
        }
    )


def test_bonnie_leaves_out_the_phases_that_did_not_run():
    values = bonnie.parse(captured("bonnie-files-only-too-fast"))
    assert values["create_rate"] is None
    assert "write_bandwidth" not in values


def test_sysbench():
    assert PARSERS["sysbench-fileio"](captured("sysbench-fileio")) == {
        "events": 8,
        "reads": 0,
        "writes": 161.62,
    }
    assert PARSERS["sysbench-oltp"](captured("sysbench-oltp")) == {
        "events": 889,
        "transactions": 886.74,
        "retries": 1,
    }


def test_sysbench_report_of_another_test_is_refused():
    with pytest.raises(SampleError, match="no figure for transactions"):
        sysbench.parse(captured("sysbench-fileio"), "transactions")


def test_pgbench():
    assert pgbench.parse(captured("pgbench")) == pgbench.Result(200, 2096.040579, 0.000954, [])


def test_pgbench_gives_a_rate_for_each_second_but_the_first_and_last():
    text = captured("pgbench-timed")
    printed = [float(line.split()[3]) for line in text.splitlines() if line.startswith("progress")]
    assert pgbench.rates_by_second(pgbench.parse(text).progress, 4) == printed[1:3]
    late = [(1.0, 5), (2.0, 0), (5.1, 7), (6.0, 8), (7.0, 9)]
    assert pgbench.rates_by_second(late, 7) == [0, 7, 7, 7, 8]


def test_sql_bench_estimate_is_not_a_measurement():
    with pytest.raises(Invalid, match="Estimated time"):
        sql_bench.require_finished("select", captured("sql-bench-estimated"))


@pytest.mark.parametrize("name", PARSERS)
def test_output_cut_anywhere_is_refused_or_gives_the_whole_result(name):
    text, parse = captured(name), PARSERS[name]
    whole, refused = parse(text), 0
    for length in range(len(text)):
        try:
            assert parse(text[:length]) == whole
        except SampleError:
            refused += 1
    # btrfs prints its verdict early, and its statistics after it.
    assert refused > (50 if name == "fsck-btrfs" else len(text) - 35)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("bonnie", "No space left on device"),
        ("sysbench-fileio", "Cannot open file"),
        ("sysbench-oltp", "mysql_stmt_prepare"),
        ("pgbench", "after 1212 of 2000000 transactions"),
        ("pgbench-timed", "client 0 aborted"),
        ("sql-bench", "Unknown database"),
        ("fsck-xfs", "superblock"),
        ("fsck-ext4", "Bad magic number"),
        ("fsck-btrfs", "No valid Btrfs"),
    ],
)
def test_failure_is_refused_with_its_cause(name, cause):
    with pytest.raises(SampleError, match=cause):
        PARSERS[name](captured(f"{name}-failed"))


@pytest.mark.parametrize(
    ("tool", "settings", "problem"),
    [
        ("bonnie", {"files": 1000}, "multiple of 1024"),
        ("bonnie", {"size": 4096}, "whole MiB"),
        ("bonnie", {"size": 0, "files": 0}, "nothing to measure"),
        ("sysbench-fileio", {"size": 4096}, "one block"),
        ("sysbench-fileio", {"requests": 0}, "requests must be at least 1"),
        ("sysbench-oltp", {"runtime": 0.5}, "whole seconds"),
        ("pgbench", {"clients": 0}, "clients must be at least 1"),
        ("pgbench", {"runtime": 1.5}, "whole seconds"),
        ("pgbench", {"pg_listen_addresses": "*"}, "private server"),
        ("pgbench", {"pg_data_directory": "/srv"}, "private server"),
        ("pgbench", {"pg_shared_buffers": "1GB", "buffers": 2**30}, "the same setting"),
        ("sql-bench", {"tests": "create, drop"}, "Write all, or some of"),
        ("untar", {"archive": "linux.tar"}, "absolute path"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_the_run(tool, settings, problem):
    defaults = {name: each.default for name, each in TOOLS[tool].settings.items() if each.default is not None}
    assert TOOLS[tool].check({}, defaults) == []
    assert problem in " ".join(TOOLS[tool].check({}, {**defaults, **settings}))
