"""Faults, injected for real into a run on this machine. Those that need a VM are in tests/vm."""

import json
import os
import shlex
import signal
import subprocess

import pytest

from tests.support import gated
from tests.support.native import BIN, Lab, rows, samples, wait_until

pytestmark = [pytest.mark.root, pytest.mark.slow]


@pytest.fixture
def lab():
    with Lab(bench_study="gated.yml", bench_run="run", bench_poll_interval=0.5) as lab:
        lab.write("gated.yml", gated.study(lab.home))
        try:
            yield lab
        finally:
            lab.write("open", "")


def at_gate(lab):
    """A playbook whose third sample is waiting, with the first two fetched."""
    process = lab.start(lab.command("bench"))
    wait_until(lambda: len(samples(lab.results / "run")) == 2 or process.poll() is not None)
    assert process.poll() is None, process.stdout.read()
    wait_until((lab.home / "waiting").exists)
    return process


def resume(lab, output):
    command = shlex.split(output.splitlines()[-1])
    assert (command[0], command[-1]) == ("ansible-playbook", "bench_run=run")
    return lab.run(command)


def status(lab):
    return lab.run([BIN / "fsrig", "status", "results/run"]).stdout


def test_ctrl_c_and_a_second_run(lab):
    process = at_gate(lab)
    assert "being measured by" in status(lab)
    assert "local: 2 of 8 samples; round 1" in status(lab)
    assert "is being measured by" in lab.playbook("bench", check=False).stdout
    os.killpg(process.pid, signal.SIGINT)
    output = process.communicate()[0]
    assert process.returncode != 0
    assert "local: 2 of 8 samples; round 1" in output

    other = lab.playbook("bench", bench_run="other", check=False)
    assert other.returncode != 0
    assert 'local: locked by run "run", started by root@' in " ".join(other.stdout.split())
    assert not (lab.results / "other").exists()

    lab.write("open", "")
    assert "To resume" not in resume(lab, output).stdout
    gated.assert_whole(lab.results / "run", range(1, 9))
    assert "finished" in status(lab)


def test_a_run_whose_folder_is_renamed_goes_on_there(lab):
    process = at_gate(lab)
    run = (lab.results / "run").rename(lab.results / "renamed")
    lab.write("open", "")
    output = process.communicate()[0]
    assert process.returncode == 0, output
    assert list(lab.results.iterdir()) == [run]
    gated.assert_whole(run, range(1, 9))


def test_a_killed_playbook_and_a_torn_last_line(lab):
    process = at_gate(lab)
    process.kill()
    output = process.communicate()[0]
    stored = lab.results / "run/hosts/local/samples.jsonl"
    os.truncate(stored, stored.stat().st_size - 20)
    lab.run([BIN / "fsrig", "report", "results/run"])
    assert {row["value"] for row in rows(lab.results / "run") if row["metric"] == "serial"} <= {"1", "1.0"}

    lab.write("open", "")
    resume(lab, output)
    gated.assert_whole(lab.results / "run", range(1, 9))


@pytest.mark.long
def test_a_runner_that_is_told_to_end(lab):
    process = at_gate(lab)
    os.kill(int((lab.state() / "runner.pid").read_text()), signal.SIGTERM)
    output = process.communicate()[0]
    assert process.returncode != 0
    assert "stopped by a shutdown or by kill" in output
    resume(lab, output)
    gated.assert_whole(lab.results / "run", [1, 2, *range(4, 12)])


def test_a_full_target_stops_the_run_and_it_resumes(lab):
    fill = '[ -e "$CONTROL/open" ] || { cd "$FSRIG_DIR"; fallocate -l 2g big; }'
    study = json.loads(gated.study(lab.home, at_gate="true"))
    study["workloads"]["w"]["run"] += fill
    lab.write("gated.yml", json.dumps(study))
    stopped = lab.playbook("bench", bench_max_failures=2, check=False)
    assert stopped.returncode != 0
    assert "2 samples in a row failed" in stopped.stdout
    assert "No space left on device" in stopped.stdout
    assert {(row["status"], row["value"]) for row in rows(lab.results / "run")} == {("failed", "")}

    lab.write("open", "")
    resume(lab, stopped.stdout)
    gated.assert_whole(lab.results / "run", range(3, 11))


def test_a_hung_tool_fails_the_playbook_and_is_taken_again(lab):
    study = json.loads(gated.study(lab.home))
    study["workloads"]["w"]["timeout"] = "3s"
    lab.write("gated.yml", json.dumps(study))
    done = lab.playbook("bench", check=False)
    assert done.returncode != 0
    assert "1 sample timeout" in done.stdout
    assert sorted(sample["status"] for sample in samples(lab.results / "run")) == ["ok"] * 7 + ["timeout"]

    resume(lab, done.stdout)
    # The third sample hung. It and its partner on the other filesystem are the ninth and tenth.
    gated.assert_whole(lab.results / "run", [1, 2, *range(4, 11)])
    assert status(lab).startswith("Run run: finished")


@pytest.mark.long
def test_a_renamed_run_with_a_lost_block_gets_another_round(lab):
    lab.write("open", "")
    lab.playbook("bench")
    run = (lab.results / "run").rename(lab.results / "moved")
    (run / "hosts/local/blocks/000001.json").unlink()
    kept = (run / "hosts/local/blocks/000002.json").read_bytes()
    done = lab.playbook("bench", bench_run="moved", bench_rounds=2)
    assert "000001.json is missing" in done.stdout
    assert (run / "hosts/local/blocks/000002.json").read_bytes() == kept
    # The lost block's round is taken again. Its old samples are kept.
    counted = [row["counted"] for row in rows(run) if row["metric"] == "serial"]
    assert counted == ["false"] * 8 + ["true"] * 16


@pytest.mark.parametrize("side", ["control", pytest.param("host", marks=pytest.mark.long)])
def test_a_full_results_disk(lab, side):
    disk = lab.results if side == "control" else lab.state() / "blocks"
    disk.mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "fsrig-test", disk], check=True)
    try:
        process = at_gate(lab)
        assert subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler"], capture_output=True).returncode
        # A record of more than a page, so that none fits into the slack of the file's last one.
        lab.write("open", "x" * 8192)
        output = process.communicate()[0]
        assert process.returncode != 0
        assert "is full" in " ".join(output.split())
        (disk / "filler").unlink()
        resume(lab, output)
        gated.assert_whole(lab.results / "run", range(1, 9 if side == "control" else 12))
    finally:
        subprocess.run(["umount", disk], check=True)
