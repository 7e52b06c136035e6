"""Untimed steps and the state of the cache, through the real runner. The device's counters are the judge."""

import hashlib
import json
import shutil

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.sample.context import Context
from ansible_collections.fsrig.testbed.plugins.module_utils.tools import command
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.base import SampleError

MIB = 2**20
root = pytest.mark.root


def test_json_is_read_from_among_other_output():
    fio = {"jobs": [{"read": {"bw": 512, "percentile": {"99.000000": 7.5}}}, {"read": {"bw": "1e3"}}]}
    output = f'[12:00:01] start\n{{"jobs": []}}\n{json.dumps(fio, indent=2)}\n{{"log": 1}}\n[3/9] done\n'
    paths = ["jobs[0].read.bw", ".jobs.0.read.percentile['99.000000']", '$.jobs[-1]."read".bw']
    assert list(command.parse(output, {path: {"json_path": path} for path in paths}).values()) == [
        512,
        7.5,
        1e3,
    ]


@pytest.mark.parametrize(
    ("output", "said"),
    [
        ("rate: 5", "finds no JSON .* rate: 5"),
        ('{"a": {"rates": 5}}', 'no "rate". Did you mean "rates"'),
        ('{"a": {"rate": 5}}\n{"a": {}}', 'no "rate"'),
        ('{"a": {"rate": 5}}\n{"a": {"rate": 6', "broken JSON"),
        ('{"a": [1]}', "a list of 1"),
        *((f'{{"a": {{"rate": {it}}}}}', "not a number") for it in ("null", "true", "NaN", '"5 MB"', "[5]")),
    ],
)
def test_json_without_the_number_gives_no_earlier_one(output, said):
    with pytest.raises(SampleError, match=f"The json_path of m .*{said}"):
        command.parse(output, {"m": {"json_path": "a.rate"}})


@root
@pytest.mark.parametrize("rig", ["xfs"], indirect=True)  # a new ext4 writes its inode tables meanwhile
def test_steps_run_in_order_and_show_in_no_metric(rig, tmp_path):
    note = f'echo "$0 ${{n:-none}} ${{PWD##*/}}" >> {tmp_path}/log'.replace("$0", "{}", 1)
    fill = "dd if=/dev/zero of=big bs=1M count={} status=none; sleep 0.5; "
    first, second, _ = rig.block(
        "command",
        [{"n": 1}, {"n": 2}],
        setup=fill.format(100) + note.replace("{}", "setup"),
        before=fill.format(8) + note.replace("{}", "before"),
        run='test -s big -a -s "$FSRIG_SHARED/big"; sync -f .; ' + note.replace("{}", "run"),
        after=fill.format(8) + note.replace("{}", "after"),
    )
    each = [f"{step} {n} sample" for n in (1, 2) for step in ("before", "run", "after")]
    assert (tmp_path / "log").read_text().splitlines() == ["setup none shared", *each]
    for sample in (first, second):
        assert (sample["status"], sample["flags"]) == ("ok", {}), sample["reason"]
        assert sample["metrics"]["device_written"] < MIB / 8
        assert sample["metrics"]["elapsed"] < sample["seconds"] - 1
        ran = sorted(sample["commands"] + sample["steps"], key=lambda it: it["started"])
        assert [it["step"] for it in ran if "step" in it] == ["setup", "before", "after"]
    assert [it.get("step") for it in first["raw"]] == ["setup", "before", None, "after"]


@root
def test_a_cold_read_comes_from_the_device_and_a_warm_one_does_not(rig):
    cold, warm, again, bypassed, _ = rig.block(
        "command",
        [{"state": state, "how": "noatime"} for state in ("cold", "warm", "cold")]
        + [{"state": "warm", "how": "direct"}],
        cache="$state",
        setup="head -c 16M /dev/urandom > data",
        run='dd if="$FSRIG_SHARED/data" of=/dev/null bs=1M iflag=$how',
    )
    for sample in (cold, again):
        assert sample["proof"]["cache"] == {"state": "cold", "files": 1, "bytes": 16 * MIB, "resident": 0}
        assert 16 * MIB <= sample["metrics"]["device_read"] < 17 * MIB
        assert [step["argv"][0] for step in sample["steps"]][-2:] == ["umount", "mount"]
    assert warm["proof"]["cache"]["resident"] == 16 * MIB
    assert warm["metrics"]["device_read"] < MIB and not warm["flags"]
    assert "device then read 16" in bypassed["flags"]["evicted"]


@root
def test_a_cache_that_stays_warm_makes_the_sample_invalid(rig, monkeypatch):
    monkeypatch.setattr(Context, "drop_caches", lambda _: None)
    sample = rig.sample("command", cache="cold", before="head -c 3M /dev/zero > data", run="cat data")
    assert (sample["status"], sample["metrics"]) == ("invalid", {})
    assert "3 MiB of the 3 MiB" in sample["reason"]


@root
def test_a_failed_setup_fails_its_block_and_is_not_tried_again(rig, tmp_path):
    setup = f"echo once >> {tmp_path}/log; cat missing | cat"
    *samples, _ = rig.block("command", [{}, {}], setup=setup, run=f"echo run >> {tmp_path}/log")
    reason = "`setup` ended with exit code 1: cat: missing: No such file or directory"
    assert [(it["status"], it["reason"]) for it in samples] == [("failed", reason)] * 2
    assert (tmp_path / "log").read_text() == "once\n"


@root
@pytest.mark.parametrize(
    ("steps", "status", "said"),
    [
        ({"before": "echo no >&2; exit 3"}, "failed", "`before` ended with exit code 3: no"),
        ({"before": "setsid sleep 100 &"}, "failed", "`before` ended while sleep still ran"),
        ({"before": "sleep 100"}, "timeout", "`before` was still running after"),
        ({"run": "exit 4", "after": "exit 5"}, "failed", "bash ended with exit code 4"),
        ({"after": "cmp /dev/null /dev/zero"}, "failed", "`after` ended with exit code 1: cmp: EOF"),
    ],
)
def test_a_failure_gives_its_cause_and_after_still_runs(rig, tmp_path, steps, status, said):
    steps = {"run": "touch file", **steps, "after": f"touch {tmp_path}/undone; {steps.get('after', '')}"}
    job = rig.job

    def with_timeout(*arguments, **workload):
        made = job(*arguments, **workload)
        made["workloads"]["w"]["timeout"] = 3
        return made

    rig.job = with_timeout
    sample, end = rig.block("command", [{}], **steps)
    assert (sample["status"], sample["metrics"], end["outcome"]) == (status, {}, "done")
    assert sample["reason"].startswith(said)
    assert (tmp_path / "undone").exists()


@root
def test_the_samples_clock_stops_for_a_step_and_then_goes_on(rig):
    assert rig.sample("command", timeout=2, before="sleep 2.5", run="touch file")["status"] == "ok"
    assert rig.sample("command", timeout=1, before="true", run="sleep 100")["status"] == "timeout"


@root
def test_a_monitors_pass_repeats_all_but_setup(rig, tmp_path):
    steps = {step: f"echo {step} >> {tmp_path}/log" for step in ("setup", "before", "after")}
    steps["before"] += "; head -c 4M /dev/zero > data"
    sample = rig.sample("command", run="true", cache="cold", monitors=["page-cache"], **steps)
    assert (tmp_path / "log").read_text().split() == ["setup", "before", "after", "before", "after"]
    assert "monitor-failed" not in sample["flags"] and sample["monitors"]
    assert [it["step"] for it in sample["raw"] if "monitor" in it and "step" in it] == ["before", "after"]


@root
def test_a_changed_file_is_noticed(rig, tmp_path):
    (tmp_path / "count").write_text("1\n")
    rig.tools = {"files of w": {"path": str(tmp_path)}}
    files = {"count": {"sha256": hashlib.sha256(b"1\n").hexdigest(), "executable": False}}
    first, second, _ = rig.block("command", [{}, {}], files=files, run='echo 2 > "$FSRIG_FILES/count"')
    assert (first["status"], second["status"]) == ("ok", "invalid")
    assert "count is no longer the study's file" in second["reason"]


@root
@pytest.mark.skipif(not shutil.which("fio"), reason="needs fio")
def test_fio_reads_what_setup_made(rig):
    rig.tools = {"fio": {"path": shutil.which("fio")}}
    options = {
        "rw": "read",
        "runtime": 0.3,
        "size": 8 * MIB,
        "directory": "${FSRIG_SHARED}",
        "filename": "aged",
    }
    sample = rig.sample(
        "fio",
        {"mark": "x"},
        options=options,
        step_axes=["mark"],
        setup_axes=["mark"],
        setup="head -c 8M /dev/zero | tr '\\0' $mark > aged",
        cache="cold",
        after='test "$(tr -d x < "$FSRIG_SHARED/aged" | wc -c)" = 0',
    )
    assert sample["status"] == "ok", sample["reason"]
    assert sample["proof"]["cache"]["bytes"] == 8 * MIB <= sample["metrics"]["device_read"]


@root
@pytest.mark.skipif(not shutil.which("fio"), reason="needs fio")
def test_before_finds_the_files_that_were_written_for_fio(rig):
    rig.tools = {"fio": {"path": shutil.which("fio")}}
    options = {"rw": "read", "runtime": 0.3, "size": 8 * MIB, "filename": "data", "invalidate": False}
    *samples, _ = rig.block("fio", [{}, {}], options=options, before="test ! -e note; cksum data > note")
    for sample in samples:
        assert sample["status"] == "ok", sample["reason"]
        assert sample["metrics"]["device_read"] < MIB
