"""A study whose third sample waits at a gate, so that a fault can strike at a known moment."""

import json
from collections import Counter

from tests.support.native import rows


def study(control, at_gate="while [ ! -e open ]; do sleep 0.1; done; cat open"):
    """`control` is a folder on the host. Each sample's value is its own serial number."""
    script = f"""
        cd "$CONTROL"; echo >> count; serial=$(wc -l < count); sync -f count
        if [ "$serial" = 3 ]; then touch waiting; {at_gate}; fi
        echo "serial: $serial"
    """
    workload = {
        "tool": "command",
        "matrix": {"n": [1, 2, 3, 4]},
        "env": {"CONTROL": str(control)},
        "run": script,
        "metrics": {"serial": {"pattern": r"serial: (\d+)", "unit": "1", "better": "higher"}},
    }
    filesystems = {"xfs": {"type": "xfs"}, "ext4": {"type": "ext4"}}
    return json.dumps(
        {"title": "Gated", "rounds": 1, "filesystems": filesystems, "workloads": {"w": workload}}
    )


def assert_whole(run, serials):
    """Exactly these samples are kept, each once, and each point counts once on each filesystem."""
    kept = [row for row in rows(run) if row["metric"] == "serial" and row["status"] == "ok"]
    assert sorted(int(float(row["value"])) for row in kept) == list(serials)
    counted = Counter((row["filesystem"], row["n"]) for row in kept if row["counted"] in ("1", "true", "yes"))
    assert counted == {(filesystem, n): 1 for filesystem in ("xfs", "ext4") for n in "1234"}
