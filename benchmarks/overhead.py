"""What fsrig costs beside the tool that it runs, on a loop target. Run it on an idle machine, as root.

python -m benchmarks.overhead [sample] [fixed] [idle] [hosts] [readme]
"""

from __future__ import annotations

import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tests.support.native import ROOT, Lab, samples, wait_until

XFS = {"xfs": {"type": "xfs"}}
PSYNC = {"ioengine": "psync", "rw": "randread", "bs": "4k", "size": "64m", "runtime": 1, "direct": 1}


def study(lab: Lab, workload: dict[str, Any]) -> Path:
    content = {"title": "Overhead", "rounds": 1, "filesystems": XFS, "workloads": {"w": workload}}
    return Path(lab.write("overhead.yml", json.dumps(content)))


def timed(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def bench(lab: Lab, path: Path, **variables: Any) -> float:
    return timed(lambda: lab.bench(path, run=f"run{time.time_ns()}", **variables))


def sample(few: int = 2, many: int = 42) -> None:
    """Whole playbooks with few and with many samples, against a shell loop over the same fio and job."""
    with Lab() as lab:

        def psync(count: int) -> Path:
            return study(lab, {"tool": "fio", "matrix": {"randseed": f"1..{count}"}, "options": PSYNC})

        run = lab.bench(psync(1), run="warm")
        ours = (-bench(lab, psync(few)) + bench(lab, psync(many))) / (many - few)
        fio = next(each for each in samples(run)[0]["commands"] if each["timed"])["argv"][0]
        options = [f"--{name}={value}" for name, value in PSYNC.items()]
        argv = [fio, "--name=bare", "--time_based", "--output-format=json", *options]
        folder = lab.home / "mnt0/scratch/fsrig-scratch"

        def loop(count: int) -> None:
            script = f'for i in $(seq {count}); do "$@" > /dev/null; done'
            subprocess.run(["sh", "-ec", script, "sh", *argv], cwd=folder, check=True)

        loop(1)
        bare = timed(lambda: loop(many - few)) / (many - few)
    print(f"extra 1 s sample: {ours:.3f} s, shell loop {bare:.3f} s, ratio {ours / bare:.3f} (goal: 1.03)")


def fixed(blocks: int = 7) -> None:
    """Runs of one and of several blocks, each with one sample that does nothing."""
    with Lab() as lab:
        path = study(lab, {"tool": "command", "run": "true"})
        bench(lab, path)
        one = statistics.median(bench(lab, path) for _ in range(3))
        block = (bench(lab, path, bench_rounds=blocks) - one) / (blocks - 1)
    print(f"fixed cost: {one - block:.1f} s a run (goal: 10), {block:.1f} s a block (goal: 3)")


def family(root: int) -> dict[int, float]:
    """A process and its descendants, each with its CPU seconds and those of the children it has collected."""
    parents, ticks = {}, {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = stat.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        pid = int(stat.parent.name)
        parents[pid], ticks[pid] = int(fields[1]), sum(map(int, fields[11:15]))
    found = {root}
    while more := {pid for pid, parent in parents.items() if parent in found} - found:
        found |= more
    return {pid: ticks[pid] / os.sysconf("SC_CLK_TCK") for pid in found}


def idle(seconds: int = 60) -> None:
    """While a sample sleeps. This machine is the control node too, so the playbook itself is counted."""
    with Lab() as lab:
        path = study(lab, {"tool": "command", "run": f'touch "{lab.home}/began"; sleep {seconds + 8}'})
        playbook = lab.start(lab.command("bench", bench_study=path, bench_run="run"))
        wait_until((lab.home / "began").exists)
        time.sleep(4)
        runner = int((lab.state() / "runner.pid").read_text())
        before = [sum(family(pid).values()) for pid in (runner, playbook.pid)]
        time.sleep(seconds)
        after = [sum(family(pid).values()) for pid in (runner, playbook.pid)]
        playbook.communicate()
        written = samples(lab.results / "run")[0]["metrics"]["device_written"]
    shares = [100 * (end - start) / seconds for start, end in zip(before, after, strict=True)]
    print(
        f"while timed: runner {shares[0]:.2f}% of a CPU, playbook and polls {shares[1]:.2f}% (goal: 0.5), "
        f"{written:g} B written to the target"
    )


def hosts(count: int = 8, seconds: int = 60) -> None:
    """Local hosts, which share this machine's cores with each other and with the control node."""
    took = []
    for names in (["h"], [f"h{index}" for index in range(count)]):
        with Lab(hosts=names, targets=[{"name": "scratch", "kind": "loop", "size": "320m"}]) as lab:
            took.append(bench(lab, study(lab, {"tool": "command", "run": f"sleep {seconds}"})))
    print(
        f"{count} hosts sleeping {seconds} s: {took[1]:.1f} s, one host {took[0]:.1f} s, "
        f"ratio {took[1] / took[0]:.2f} (goal: 1.5)"
    )


def readme() -> None:
    """Six rounds of the README's study, against a shell loop of the same mkfs, mount and fio."""
    job, text = (
        re.findall(rf"(?s)```{it}\n(.*?)```", (ROOT / "README.md").read_text())[0] for it in ("ini", "yaml")
    )
    with Lab() as lab:
        lab.write("job.fio", job)
        path = Path(lab.write("study.yml", text))
        first = samples(lab.bench(path, run="warm", bench_rounds=1))[0]
        ours = bench(lab, path, bench_rounds=6)
        fio = next(each for each in first["commands"] if each["timed"])["argv"][0]
        script = """
            for round in 1 2 3 4 5 6; do for reflink in 1 0; do
                umount "$2"; mkfs.xfs -qf -m reflink=$reflink "$1"; mount "$1" "$2"
                "$0" --directory="$2" --output-format=json job.fio > /dev/null
            done; done"""
        argv = ["sh", "-ec", script, fio, first["proof"]["device"], lab.home / "mnt0/scratch"]
        bare = timed(lambda: subprocess.run(argv, cwd=lab.home, check=True))
    print(f"the README's study: {ours:.1f} s, shell loop {bare:.1f} s, ratio {ours / bare:.2f} (goal: 1.4)")


if __name__ == "__main__":
    parts: dict[str, Callable[[], None]] = {it.__name__: it for it in (sample, fixed, idle, hosts, readme)}
    for name in sys.argv[1:] or parts:
        parts[name]()
