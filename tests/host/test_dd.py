import shutil
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.process import run
from ansible_collections.fsrig.testbed.plugins.module_utils.tools import dd
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.base import Invalid, SampleError
from ansible_collections.fsrig.testbed.plugins.module_utils.units import GIB, KIB, MIB

from tests.support.micro import captured, cut_short, system_calls

SMALL = {"size": 8 * MIB, "create_bs": 4 * MIB}


def test_reads_the_bytes_copied():
    assert dd.bytes_copied(captured("dd.txt")) == 8 * MIB


def test_output_cut_short_is_a_failure():
    for text in cut_short(captured("dd.txt")):
        with pytest.raises(SampleError, match="no summary"):
            dd.bytes_copied(text)


def test_a_summary_after_an_error_is_a_failure():
    with pytest.raises(SampleError, match="Invalid argument"):
        dd.bytes_copied(captured("dd-refused.txt"))


def test_a_partial_block_is_not_a_direct_write():
    with pytest.raises(Invalid, match="partial block"):
        dd.bytes_copied(captured("dd-partial.txt"))


@pytest.mark.parametrize("writers", [1, 2, 3, 7, 100])
def test_writers_cover_the_file_once_and_evenly(writers):
    shares = dd.shares(100, writers)
    assert [block for share in shares for block in share] == list(range(100))
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"bs": 256}, "multiple of 512"),
        ({"bs": 0}, "multiple of 512"),
        ({"create_bs": 2 * GIB}, "under 2g"),
        ({"writers": 0}, "1 or more"),
        ({"phase": "create", "writers": 2}, "One writer creates"),
        ({"size": MIB}, "less than one write of create_bs"),
        ({**SMALL, "bs": MIB, "writers": 9}, "each of 9 writers"),
    ],
)
def test_a_point_that_cannot_work_is_refused_beforehand(settings, problem):
    defaults = {name: each.default for name, each in dd.Dd.settings.items()}
    (said,) = dd.Dd.check({}, {**defaults, **settings})
    assert problem in said


@pytest.mark.root
@pytest.mark.parametrize("rig", ["ext4", "xfs", "btrfs"], indirect=True)
def test_every_byte_reaches_the_device(rig):
    points = [{"phase": "create"}, {"writers": 1}, {"writers": 3}]
    samples = rig.block("dd", points, options={**SMALL, "size": 9 * MIB})[:-1]
    assert [sample["status"] for sample in samples] == ["ok"] * 3, samples
    for sample in samples:
        assert sample["proof"]["bytes_copied"] == 8 * MIB <= sample["metrics"]["device_written"]
        assert sample["metrics"]["bandwidth"] > 0
    made_anew = [not command["timed"] for command in samples[2]["commands"]].count(True)
    assert made_anew == (1 if rig.mounted["type"] == "btrfs" else 0)


@pytest.mark.root
def test_writers_overwrite_their_own_halves_directly(rig):
    sample = rig.sample("dd", {"writers": 2}, options=SMALL)
    file = Path(rig.mounted["scratch"]) / "traced"
    starts = []
    for command in sample["commands"]:
        argv = [f"of={file}" if word.startswith("of=") else word for word in command["argv"]]
        calls = [call for call in system_calls(argv, "openat,write,lseek,ftruncate") if str(file) in call[1]]
        (opened,) = [arguments for name, arguments in calls if name == "openat"]
        writes = [int(arguments.split()[-1]) for name, arguments in calls if name == "write"]
        assert "O_DIRECT" in opened
        if command["timed"]:
            assert "O_TRUNC" not in opened and "ftruncate" not in dict(calls)
            assert writes == [64 * KIB] * 64
            starts.append(sum(int(arguments.split(", ")[1]) for name, arguments in calls if name == "lseek"))
        else:
            assert writes == [4 * MIB] * 2
    assert starts == [0, 4 * MIB]


@pytest.mark.root
def test_writes_that_stay_in_the_cache_are_invalid(rig, tmp_path, monkeypatch):
    buffered = tmp_path / "dd"
    buffered.write_text(f'#!/bin/sh\nexec {shutil.which("dd")} "$1" "$2" "$3" "$4"\n')
    buffered.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    sample = rig.sample("dd", {"phase": "create"}, options=SMALL)
    assert sample["status"] == "invalid"
    assert "reached the device" in sample["reason"]


@pytest.mark.root
def test_a_full_target_fails_the_sample(rig):
    run(["fallocate", "-l", "2G", Path(rig.mounted["path"]) / "filler"], ok=None)
    sample = rig.sample("dd", {"phase": "create"}, options={**SMALL, "size": 64 * MIB})
    assert (sample["status"], sample["metrics"]) == ("failed", {})
    assert "No space left" in sample["reason"]
