"""Two identical filesystems, and a real neighbour that works only while one of them is measured."""

import json
import subprocess

import pytest

from tests.support.native import Lab, samples

pytestmark = [pytest.mark.root, pytest.mark.idle]

CLAIM = {"workload": "w", "metric": "iops", "compare": {"filesystem": ["a", "b"]}}
NEIGHBOURS = {
    "cpus": (
        {"rw": "randread", "invalidate": 0, "pre_read": 1},
        # The scheduler may share the CPUs out by session.
        "for n in $(seq $((3 * $(nproc)))); do setsid timeout 0.3 sh -c 'while :; do :; done' & done; wait",
    ),
    "device": (
        {"rw": "randwrite", "fdatasync": 1, "prewrite": True},
        'dd if=/dev/zero of="$at/fsrig-scratch/noise" bs=1M count=32 oflag=direct conv=notrunc status=none',
    ),
}


@pytest.mark.parametrize("where", NEIGHBOURS)
def test_a_neighbour_gives_no_wrong_verdict(where):
    options, work = NEIGHBOURS[where]
    study = {
        "title": "Twins",
        "rounds": 3,
        # The neighbour tells them apart by an option that changes nothing here.
        "filesystems": {"a": {"type": "xfs", "mount": "nosuid"}, "b": {"type": "xfs"}},
        "workloads": {"w": {"tool": "fio", "options": {"bs": "4k", "size": "16m", "runtime": 2, **options}}},
        "claims": {
            "slower": {"says": "a is slower.", "expect": "worse", **CLAIM},
            "same": {"says": "They are the same.", "expect": "same", **CLAIM},
        },
    }
    with Lab(bench_disturbed="retake") as lab:
        find = f"findmnt -rno TARGET -O +nosuid | grep ^{lab.home}/"
        is_measuring = f"at=$({find}) && pgrep -f ^{lab.home}/tools/ >/dev/null"
        # Looking more often would disturb b too, and a host that is always disturbed gets no retakes.
        loop = f"while [ ! -e stop ]; do if {is_measuring}; then {work}; else sleep 0.3; fi; done"
        with subprocess.Popen(["bash", "-c", loop], cwd=lab.home) as neighbour:
            try:
                run = lab.bench(lab.write("twins.yml", json.dumps(study)))
            finally:
                lab.write("stop", "")
        taken, claims = samples(run), json.loads((run / "claims.json").read_text())["claims"]

    print(*(claim["reason"] for claim in claims), sep="\n")
    of_a = [each for each in taken if each["filesystem"] == "a"]
    assert sorted(each["attempt"] for each in of_a) == [1, 1, 1, 2, 2, 2], [it["flags"] for it in taken]
    said = [each["flags"]["disturbed"] for each in of_a]
    assert any(f"bash (pid {neighbour.pid})" in each for each in said), said
    assert [claim["verdict"] for claim in claims] == ["inconclusive", "inconclusive"]
