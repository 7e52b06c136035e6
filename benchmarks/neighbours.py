"""How many samples an idle host has flagged as disturbed. Run it on an idle machine, as root."""

import json

from ansible_collections.fsrig.testbed.plugins.module_utils.linux.neighbours import FLAGGED_SHARE

from tests.support.native import Lab, samples

JOBS = {
    "cached": {"rw": "randread", "invalidate": 0, "pre_read": 1},
    "direct": {"rw": "randread", "direct": 1},
    "synced": {"rw": "randwrite", "fdatasync": 1},
    "buffered": {"rw": "write"},
}


def main() -> None:
    common = {"bs": "4k", "size": "32m", "runtime": 1, "prewrite": True}
    workloads = {
        name: {"tool": "fio", "matrix": {"numjobs": [1, 2]}, "options": common | job}
        for name, job in JOBS.items()
    }
    study = {"title": "Idle", "rounds": 5, "filesystems": ["xfs", "ext4", "btrfs"], "workloads": workloads}
    with Lab(bench_disturbed="flag") as lab:
        taken = samples(lab.bench(lab.write("idle.yml", json.dumps(study))))
    measured = [each for each in taken if each["status"] == "ok"]
    flagged = [each for each in measured if "disturbed" in each["flags"]]
    for each in flagged:
        print(each["id"], each["workload"], each["flags"]["disturbed"])
    print(f"{len(flagged)} of {len(measured)} samples were flagged: {len(flagged) / len(measured):.1%}")
    stolen = sum(each["proof"]["others"].get("steal", 0) >= FLAGGED_SHARE for each in flagged)
    print(f"In {stolen} of them, a hypervisor's steal time alone was enough.")


if __name__ == "__main__":
    main()
