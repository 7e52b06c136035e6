"""`tool: command` gives the whole of the last number or none, and says when it did no work."""

import os
import random
import re
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.tools import TOOLS, command
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.base import SampleError, Tool

RATE = r"rate: ([0-9.]+)"
METRICS = {"rate": {"pattern": RATE}}


def read(pattern, output):
    return command.parse(output, {"m": {"pattern": pattern}})["m"]


@pytest.mark.parametrize(
    ("pattern", "output", "named"),
    [
        (RATE, "rate: 1,234.5", "1,234.5"),
        (RATE, "rate: 1.234,5", "1.234,5"),
        (RATE, "rate: 1.2e+06", "1.2e+06"),
        (RATE, "rate: 0x1f", "0x1f"),
        (RATE + ".*", "rate: 1,234.5 ops", "1,234.5"),
        (RATE + ",", "rate: 1,234.5, done", "1,234.5"),
        (r"rate: (\d+)", "rate: 12.75", "12.75"),
        (r"([\d.]+) ops", "1,234.5 ops", "1,234.5"),
        (r"([\d.]+) ops", "1.2e+06 ops", "1.2e+06"),
        (r"([\d.]+) ops", "gain -5 ops", "-5"),
        (r"(\d+) ops", "at .5 ops", ".5"),
        (r".*(\d+) ops", "1234 ops", "1234"),
        (RATE, "rate: 5\nrate: nan", "nan"),
        (RATE, "rate: 5\nrate: -nan", "-nan"),
        (RATE, "rate: 5\nrate: N/A", "N/A"),
        (RATE, "rate: 5\nrate: -3", "-3"),
        (r"(?P<n>[\d.]+) ops", "5 ops\nInf ops", "Inf"),
        (r"[(](?:a|b)\) (\d+(\.\d+)?)", "(a) 5\n(b) nan", "nan"),
        (RATE + " ops", "rate: 999 ops\nrate: 1,000 ops", "1,000"),
        (RATE + " ops", "rate: 999 ops\nrate: 1e+06 ops", "1e+06"),
        (r"^[\d.]+$", "5\nnan\n", "nan"),
        (r"rate: (\S+)", "rate: 1,5", "1,5"),
        (r"IOPS=([0-9.]+)", "write: IOPS=11.9k", "11.9k"),
        (r"IOPS=([0-9.]+)k?", "write: IOPS=11.9k, BW=46MiB/s", "11.9k"),
        (r"IOPS=([0-9.]+),", "IOPS=900,\nIOPS=1.2M,", "1.2M"),
        (RATE, "rate: 5\nrate: unknown", "unknown"),
        (RATE + " ops", "rate: 5 ops\nrate: not available", "not available"),
        (r"^rate:\s*(\d+)", "rate: 5\nrate:  timed out\n", "timed out"),
        (r"(\d+) ops", "5 ops\nunknown ops", "unknown"),
    ],
)
def test_part_of_a_number_or_an_earlier_one_is_refused(pattern, output, named):
    with pytest.raises(SampleError, match=re.escape(f'"{named}"')):
        read(pattern, output)


@pytest.mark.parametrize(
    ("pattern", "output", "value"),
    [
        (r"rate: (\S+)", "rate: 1,234.5", 1234.5),
        (r"rate: (\S+)", "rate: 1.2e+06", 1200000),
        (RATE, "rate: nan\nrate: information follows\nrate: 5\nrate limit reached", 5),
        (r"IOPS=([0-9.]+)k", "IOPS=11.9k", 11.9),
        (r"bw: (\d+) read", "bw: 1 read\nbw: 2 written", 1),
        (r"rate:\s+(\d+)", "rate:   5", 5),
        (RATE, "rate: 5, then 6", 5),
        (RATE, "rate: 12MB/s", 12),
        (r"took (\d+)", "It took 12.", 12),
        (r"disk-(\d+)", "disk-3", 3),
        (r"\.\.\.(\d+)", "working...42", 42),
        (r"(\d+\.\d+)", "1.5 s for 3 files", 1.5),
        (r"^x,([\d.]+)", "x,12,345", 12),
        (r"^(?:[^,]*,){2}([\d.]+)", "1,200,300,400", 300),
        (r"^(\d+),\d+", "100,200", 100),
        (r"^([\d.]+),", "1.5,200,7", 1.5),
        (r"(?i)^total\n +(\d+)", "Total\n  7\n", 7),
        (r"(?i)\d+$", "a 7\n", 7),
    ],
)
def test_a_whole_number_is_read(pattern, output, value):
    assert read(pattern, output) == value


@pytest.mark.parametrize(
    ("take", "better", "value"),
    [
        ("last", None, 4),
        ("mean", None, 402),
        ("sum", None, 1206),
        ("worst", "higher", 2),
        ("worst", "lower", 1200),
    ],
)
def test_several_matches_are_taken_as_asked(take, better, value):
    metric = {"pattern": r"rate: (\S+)", "take": take, "better": better}
    assert command.parse("rate: 2\nrate: 1,200\nother: 9\nrate: 4\n", {"m": metric}) == {"m": value}


@pytest.mark.parametrize("pattern", [RATE, r"rate: (\S+)"])
@pytest.mark.parametrize("bad", ["11.9k", "nan", "FAILED", "", "1.234,5"])
def test_a_sum_never_skips_a_result_that_it_cannot_read(pattern, bad):
    for output in (f"rate: 2\nrate: {bad}\nrate: 4\n", f"rate: 2\nrate: {bad}", f"rate: {bad}\n"):
        with pytest.raises(SampleError, match="The pattern of m"):
            command.parse(output, {"m": {"pattern": pattern, "take": "sum"}})


def test_output_read_in_pieces_gives_what_one_search_would(monkeypatch):
    from ansible_collections.fsrig.testbed.plugins.module_utils.tools import patterns

    monkeypatch.setattr(patterns, "REACH", 32)
    monkeypatch.setattr(patterns, "_PIECE", 128)
    chance = random.Random(1)
    for _ in range(500):
        lines = [chance.choice(["a\n", "ba\n", "-"]) + f"{chance.randrange(10**9)} op" for _ in range(30)]
        output = "a\n1 op\n" + "\n".join(lines).replace("-", "") + " " * chance.randrange(300)
        for pattern in (r"^a\n(\d+)", r"(\d+) op", r"\Aa\n(\d+)"):
            assert read(pattern, output) == int(re.findall(pattern, output, re.MULTILINE)[-1])
            total = command.parse(output, {"m": {"pattern": pattern, "take": "sum"}})["m"]
            assert total == sum(map(int, re.findall(pattern, output, re.MULTILINE)))


@pytest.mark.root
@pytest.mark.parametrize(
    "script",
    [
        "echo rate: 5; echo rate: 500 >&2",
        "echo rate: 5 >&2; echo rate: 500",
        "echo rate: 500; echo done > /dev/stderr",
    ],
)
def test_the_two_streams_keep_their_order(rig, script):
    assert rig.sample("command", run=script, metrics=METRICS)["metrics"]["rate"] == 500


@pytest.mark.root
@pytest.mark.parametrize("rig", ["ext4", "xfs", "btrfs"], indirect=True)
def test_a_command_that_did_no_work_is_flagged(rig):
    scripts = {
        "(sleep 600; touch f) &": {"left-running", "untouched"},
        "touch f; setsid sleep 600 >/dev/null 2>&1 &": {"left-running"},
        "touch nodir/f & wait": {"untouched"},
        "cd nodir && touch f\nsync -f .": {"untouched"},
        "dd if=/dev/zero of=/dev/null bs=1M count=4": {"untouched"},
        "touch f; rm f": set(),
        "touch f & wait": set(),
        f"dd if={rig.mounted['device']} of=/dev/null bs=1M count=4 iflag=direct": set(),
    }
    records = rig.block("command", [{"script": script} for script in scripts], run='bash -c "$script"')
    assert {script: set(record["flags"]) for script, record in zip(scripts, records)} == scripts


@pytest.mark.root
def test_the_manual_is_right_on_what_bash_lets_through(rig):
    page = (Path(__file__).parents[2] / "docs/reference/workloads.md").read_text()
    rows = re.findall(r"^\| `(.*false.*?)` \| `(.*)` \|$", page.replace(r"\|", "|"), re.MULTILINE)
    assert len(rows) >= 5
    for passes, fails in rows:
        assert [rig.sample("command", run=run)["status"] for run in (passes, fails)] == ["ok", "failed"]


def memory(name):
    return int(re.search(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


class Talker(Tool):
    """An adapter that reads `stdout` as a string."""

    def measure(self):
        script = "head -c $0 /dev/zero; echo; echo 7"
        size, times = self.context.settings["size"], self.context.settings["times"]
        results = [self.context.run(["sh", "-c", script, size]) for _ in range(times)]
        return {"last": int(results[-1].stdout[-2:]), "length": len(results[-1].stdout)}


@pytest.mark.root
def test_long_output_costs_the_runner_little(rig, monkeypatch, tmp_path):
    """The runner is a fork of this process, so its growth is what counts. Alone it starts under 25 MiB."""
    leave = os._exit

    def report(code):
        (tmp_path / "peak").write_text(str(memory("VmHWM")))
        leave(code)

    def sample(*arguments, **workload):
        before = memory("VmRSS")
        record = rig.sample(*arguments, **workload)
        assert int((tmp_path / "peak").read_text()) - before < 75 * 2**20
        return record

    monkeypatch.setattr(os, "_exit", report)
    monkeypatch.setitem(TOOLS, "talker", Talker)
    noise = "head -c 250M /dev/zero"
    assert sample("command", run=f"{noise}; echo rate: 42; {noise}", metrics=METRICS)["metrics"]["rate"] == 42
    assert sample("command", run=f"{noise}; echo oops; false")["reason"].endswith("oops")
    binary = "head -c 12M /dev/urandom; echo; echo rate: 42; head -c 12M /dev/urandom"
    assert sample("command", run=binary, metrics=METRICS)["metrics"]["rate"] == 42
    long = sample("talker", {"size": 200 * 2**20, "times": 1})
    assert (long["metrics"]["last"], set(long["flags"])) == (7, {"output-cut"})
    many = sample("talker", {"size": 2**21, "times": 60})
    assert (many["metrics"]["length"], many["flags"]) == (2**21 + 3, {})
