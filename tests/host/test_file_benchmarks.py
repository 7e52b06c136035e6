"""fs_mark, dbench and the modes of sysbench fileio, held against their own output and their system calls."""

import os
import re
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.tools import TOOLS
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.base import SampleError
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.files import dbench, fs_mark
from ansible_collections.fsrig.testbed.plugins.module_utils.units import KIB, MIB

from tests.support.server import traced

DATA = Path(__file__).parents[1] / "data/file-benchmarks"
FS_MARK, PASSES, DBENCH = ((DATA / f"{it}.txt").read_text() for it in ("fs_mark", "fs_mark-passes", "dbench"))
DIRECT = {"files": 1, "size": 8 * MIB, "bs": 16 * KIB, "access": "random", "direct": True, "mode": "never"}


def test_output_that_is_cut_anywhere_gives_no_figure():
    for text, parse in (
        (FS_MARK, fs_mark.parse),
        (PASSES, lambda text: fs_mark.parse(text, 3)),
        (DBENCH, lambda text: dbench.parse(text, 2)),
    ):
        assert parse(text)
        for length in range(len(text)):
            with pytest.raises(SampleError):
                parse(text[:length])


def test_fs_mark_must_print_as_many_passes_as_were_asked_for():
    files, rates, latencies = fs_mark.parse(PASSES, 3)
    assert (files, rates) == (180, [806.8, 1644.7, 3305.5])
    assert latencies == pytest.approx(
        {"sync_latency": (2253 + 1104 + 518) / 3e6, "sync_latency_max": 0.012535}
    )
    with pytest.raises(SampleError, match="3 complete results, not 1"):
        fs_mark.parse(PASSES)


def test_dbench_gives_each_operation_in_seconds_unless_its_rounding_is_too_coarse():
    values = dbench.parse(DBENCH, 2)
    expected = {
        "ntcreatex.latency_mean": 98e-6,
        "unlink.latency_max": 0.052618,
        "sync_latency": 0.007197,
        "qfileinfo.latency_mean": None,
        "qfileinfo.latency_max": 262e-6,
    }
    assert {name: values[name] for name in expected} == pytest.approx(expected)
    assert set(values) <= set(TOOLS["dbench"].metrics_of({})) and "deltree.latency_mean" not in values


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            "releasing clients",
            "[811] open ./clients/a failed for handle 9 (No space left on device)",
            "No space",
        ),
        ("   0  cleanup", "   1  cleanup", "died"),
        ("execute", "warmup", "no data after its warm-up"),
    ],
)
def test_a_throughput_line_does_not_outweigh_what_went_wrong(old, new, cause):
    with pytest.raises(SampleError, match=cause):
        dbench.parse(DBENCH.replace(old, new), 2)


@pytest.mark.parametrize(
    ("tool", "options", "cause"),
    [
        ("fs_mark", {"threads": 65}, "threads must be from 1 to 64"),
        ("fs_mark", {"size": 2**31}, "size must be"),
        ("fs_mark", {"subfolders": 1}, "subfolders must be from 2"),
        ("fs_mark", {"files_per_subfolder": 9}, "needs subfolders"),
        ("dbench", {"runtime": 2.5}, "whole seconds"),
        ("dbench", {"clients": 0}, "at least 1"),
        ("sysbench-fileio", {"io": "async"}, "needs direct"),
        ("sysbench-fileio", {"io": "async", "direct": True, "mode": "sync"}, "does not wait"),
        ("sysbench-fileio", {"runtime": 0.5}, "whole seconds"),
        ("sysbench-fileio", {"runtime": 5, "access": "sparse"}, "become overwrites"),
    ],
)
def test_settings_that_the_tool_would_bend_are_refused(tool, options, cause):
    defaults = {name: it.default for name, it in TOOLS[tool].settings.items() if it.default is not None}
    (problem,) = TOOLS[tool].check({}, {**defaults, **options})
    assert cause in problem


@pytest.mark.root
@pytest.mark.parametrize(
    ("sync", "calls"), [("each", "wws" * 20), ("after", "w" * 40 + "s" * 20)], ids=["each", "after"]
)
def test_fs_mark_writes_and_syncs_as_asked_and_its_figures_are_its_own(rig, tmp_path, sync, calls):
    options = {"threads": 2, "files": 20, "size": 8 * KIB, "bs": 4 * KIB, "sync": sync, "own_folders": True}
    sample, made = traced(rig, tmp_path / "log", "write,fsync", "fs_mark", **options)
    for folder in ("/files0/", "/files1/"):
        assert "".join("w" if name == "write" else "s" for name, text in made if folder in text) == calls
    row, metrics = sample["raw"][0]["stdout"].splitlines()[-1].split(), sample["metrics"]
    assert metrics["file_rate"] == float(row[3]) >= metrics["overall_file_rate"]
    assert (metrics["sync_latency"], metrics["sync_latency_max"]) == (int(row[12]) / 1e6, int(row[13]) / 1e6)
    assert metrics["device_written"] >= 40 * 8 * KIB


@pytest.mark.root
def test_fs_mark_keeps_each_pass_and_fills_its_subfolders_in_turn(rig):
    options = {"files": 12, "size": 0, "sync": "never", "subfolders": 3, "files_per_subfolder": 4}
    six, one, _ = rig.block(
        "fs_mark",
        [{"passes": 6}, {"passes": 1}],
        options=options,
        matrix={"passes": [6, 1]},
        after="for it in files0/*; do echo in subfolder: $(ls $it | wc -l); done",
    )
    assert six["status"] == one["status"] == "ok", six["reason"]
    output = "".join(it["stdout"] for it in six["raw"])
    assert re.findall(r"in subfolder: (\d+)", output) == ["24"] * 3
    rates = [float(line.split()[3]) for line in output.splitlines() if len(line.split()) == 23]
    metrics = six["metrics"]
    assert [metrics[f"pass{number}.file_rate"] for number in range(1, 7)] == rates
    assert (metrics["last_pass.file_rate"], metrics["slowest_pass.file_rate"]) == (rates[-1], min(rates))
    assert metrics["file_rate"] == pytest.approx(sum(rates) / 6)
    assert metrics["throughput_trend"] == pytest.approx(sum(rates[4:]) / sum(rates[:2]))
    assert one["proof"]["absent"]["pass2.file_rate"] == "The sample has 1 pass."
    assert "Set passes to 6" in one["proof"]["absent"]["throughput_trend"]


@pytest.mark.root
def test_dbench_replays_a_given_trace_and_gives_each_row_or_a_reason(rig):
    sample = rig.sample(
        "dbench",
        options={"runtime": 2, "trace": "$FSRIG_SHARED/trace"},
        setup="grep -v ^Flush /usr/share/dbench/client.txt > trace",
    )
    assert sample["status"] == "ok", sample["reason"]
    metrics, absent = sample["metrics"], sample["proof"]["absent"]
    row = re.search(r"^ Rename .*", "".join(it["stdout"] for it in sample["raw"]), re.MULTILINE)[0].split()
    assert metrics["rename.latency_max"] == float(row[3]) / 1e3
    assert "no such call" in absent["flush.latency_mean"]
    assert set(TOOLS["dbench"].metrics_of({})) <= {*metrics, *absent} and None not in metrics.values()
    missing = rig.sample("dbench", options={"runtime": 2, "trace": "/no/such/trace"})
    assert missing["status"] == "failed" and "/no/such/trace" in missing["reason"]


@pytest.mark.root
def test_dbench_gives_its_last_timed_figure_in_decimal_megabytes(rig):
    sample = rig.sample("dbench", options={"clients": 2, "runtime": 3, "sync": True})
    assert sample["status"] == "ok", sample["reason"]
    output = sample["raw"][0]["stdout"]
    last = float(re.findall(r"([\d.]+) MB/sec  execute", output)[-1])
    assert sample["metrics"]["bandwidth"] == pytest.approx(last * 1e6, abs=6000)
    assert "(sync open)" in output


@pytest.mark.root
def test_a_full_target_fails_them_with_the_cause(rig):
    with Path(rig.mounted["scratch"], "filler").open("wb") as stream:
        with pytest.raises(OSError, match="No space"):
            os.posix_fallocate(stream.fileno(), 0, 2**31)
        stream.truncate(os.fstat(stream.fileno()).st_size - MIB)
    for tool, options in (("fs_mark", {}), ("dbench", {"runtime": 2})):
        sample = rig.sample(tool, options=options)
        assert (sample["status"], sample["metrics"]) == ("failed", {})
        assert re.search("space|wrote", sample["reason"]), sample["reason"]


@pytest.mark.root
def test_fs_mark_gives_no_figure_if_a_later_pass_fails(rig):
    with Path(rig.mounted["scratch"], "filler").open("wb") as stream:
        with pytest.raises(OSError, match="No space"):
            os.posix_fallocate(stream.fileno(), 0, 2**31)
        stream.truncate(os.fstat(stream.fileno()).st_size - 100 * MIB)
    sample = rig.sample("fs_mark", options={"files": 5, "size": MIB, "sync": "never", "passes": 30})
    assert (sample["status"], sample["metrics"]) == ("failed", {})
    assert "space" in sample["reason"] and re.search(r" 5 +1048576 ", sample["raw"][0]["stdout"])


@pytest.mark.root
@pytest.mark.parametrize(("io", "call"), [("sync", "pwrite64"), ("async", "io_submit")])
def test_direct_writes_go_to_one_file_unsynced_by_the_call_asked_for(rig, tmp_path, io, call):
    options = {**DIRECT, "io": io, "requests": 300, "reads": False}
    sample, made = traced(
        rig, tmp_path / "log", "openat,pwrite64,io_submit,fsync", "sysbench-fileio", **options
    )
    start = max(at for at, (name, text) in enumerate(made) if "test_file.0" in text and "O_DIRECT" in text)
    # strace does not show which file an io_submit is for.
    on_file = [name for name, text in made[start:] if "test_file" in text or name == "io_submit"]
    assert [name for name in on_file if name != "openat"] == [call] * 300
    assert sample["metrics"]["device_written"] >= 300 * 16 * KIB
    assert "read_bandwidth" not in sample["metrics"] and ("short" in sample["flags"]) == (io == "async")


@pytest.mark.root
def test_timed_samples_share_their_file_and_agree_with_sysbench(rig):
    points = [{"io": "async"}, {"access": "sequential", "reads": False}, {"bs": 1000}]
    first, second, odd, _ = rig.block("sysbench-fileio", points, options={**DIRECT, "runtime": 1})
    assert [each["argv"][-1] for each in first["commands"] + second["commands"]] == ["prepare", *["run"] * 3]
    for metric, word, raw in zip(
        ("write_bandwidth", "read_bandwidth"), ("written", "read"), first["raw"][1:]
    ):
        said = float(re.search(rf"{word}, MiB/s: +(\S+)", raw["stdout"])[1])
        assert first["metrics"][metric] / MIB == pytest.approx(said, abs=0.01)
    assert "sequential rewrite" in second["raw"][0]["stdout"]
    assert odd["status"] == "skipped" and "whole sectors" in odd["reason"]
