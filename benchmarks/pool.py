"""What a pool saves and costs, with local hosts on loop targets. Run it as root.

python -m benchmarks.pool [three] [many]
"""

import contextlib
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.overhead import bench, family
from tests.support.native import Lab, rows

TARGETS = [{"name": "scratch", "kind": "loop", "size": "32m"}]


def sleeping(lab: Lab, rounds: int, seconds: int) -> Path:
    workloads = {"w": {"tool": "command", "run": f"sleep {seconds}"}}
    content = {"title": "Sleeping", "rounds": rounds, "filesystems": ["ext4"], "workloads": workloads}
    return Path(lab.write("pool.yml", json.dumps(content)))


def three(rounds: int = 9, seconds: int = 30) -> None:
    took = []
    for names in (["h"], ["h0", "h1", "h2"]):
        with Lab(TARGETS, names) as lab:
            took.append(bench(lab, sleeping(lab, rounds, seconds), bench_pool=len(names) > 1))
    print(f"three hosts: {took[1]:.0f} s, one: {took[0]:.0f} s, ratio {took[1] / took[0]:.2f} (goal: 0.45)")


def _memory(playbook: int) -> int:
    """Of the playbook and all that it has started. A shared page is split among those that share it."""
    total = 0
    for pid in family(playbook):
        with contextlib.suppress(OSError, IndexError):
            total += 1024 * int(
                Path(f"/proc/{pid}/smaps_rollup").read_text().partition("\nPss:")[2].split()[0]
            )
    return total


def many(count: int = 64) -> None:
    with Lab(TARGETS, [f"h{number}" for number in range(count)]) as lab:
        argv = lab.command("bench", bench_study=sleeping(lab, count, 30), bench_run="run", bench_pool=True)
        began, most = time.monotonic(), 0
        playbook = lab.start(["sh", "-c", '"$@" > log 2>&1', "sh", *argv])
        while playbook.poll() is None:
            most = max(most, _memory(playbook.pid))
            time.sleep(2)
        if playbook.returncode:
            raise SystemExit((lab.home / "log").read_text()[-4000:])
        taken = [
            it for it in rows(lab.results / "run") if (it["metric"], it["counted"]) == ("elapsed", "true")
        ]
    print(
        f"{count} hosts: {len(taken)} rounds on {len({it['host'] for it in taken})} of them in "
        f"{time.monotonic() - began:.0f} s, with at most {most / 2**30:.1f} GiB (goal: 8)"
    )


if __name__ == "__main__":
    parts: dict[str, Callable[[], None]] = {"three": three, "many": many}
    for name in sys.argv[1:] or parts:
        parts[name]()
