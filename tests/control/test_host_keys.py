"""A workload's `host`, as people type it."""

from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.fio.composition import compose
from ansible_collections.fsrig.testbed.plugins.module_utils.units import GIB, MIB
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.points import points_on
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.retuning import refusals
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.matrix import TargetCapacity, record_of

from tests.support.studies import load

STUDY = """
filesystems: [xfs]
workloads:
  w:
    tool: fio
    matrix: {sched: [none, mq-deadline], mem: [256m, off], bs: [4k]}
    host:
      queue: {scheduler: $sched, Read-Ahead-KB: 128, iosched.fifo_batch: 1, add_random: no}
      sysctl: {vm/dirty_ratio: 10}
      thp: off
      memory: ${mem}
    options: {size: {of: ram, times: 2}, runtime: 1}
claims:
  c: {metric: bandwidth, where: {sched: none}, compare: {mem: [256MiB, off]}, expect: worse}
scales:
  smoke: {workloads: {w: {host: {sysctl: null, thp: never}}}}
"""


def test_words_stay_words_and_names_take_one_form(tmp_path):
    study = load(tmp_path, STUDY)
    assert study.workloads["w"].host == {
        "queue": {
            "scheduler": "$sched",
            "read_ahead_kb": "128",
            "iosched/fifo_batch": "1",
            "add_random": "no",
        },
        "sysctl": {"vm.dirty_ratio": "10"},
        "thp": "never",
        "memory": "$mem",
    }
    assert study.claims["c"].compare == {"mem": (256 * MIB, "off")}
    narrowed = load(tmp_path, STUDY, scale="smoke", only="sched=none;mem=256m").workloads["w"]
    assert narrowed.matrix == {"sched": ["none"], "mem": [256 * MIB], "bs": [4096]}
    assert "sysctl" not in narrowed.host


def test_a_size_follows_the_limit_and_fio_is_not_given_the_hosts_axes(tmp_path):
    study = load(tmp_path, STUDY)
    points = points_on(study, TargetCapacity("t", 2, 100 * GIB, 8 * GIB))
    assert {(it.point["mem"], it.settings["size"]) for it in points} == {
        (256 * MIB, 512 * MIB),
        ("off", 16 * GIB),
    }
    options = compose(record_of(study.workloads["w"]), points[0].settings).jobs[0].options
    assert not {"mem", "iomem", "sched"} & set(options)


def test_a_tool_with_settings_of_its_own_takes_the_hosts_axes_and_no_others(tmp_path):
    text = "filesystems: [xfs]\nworkloads: {a: {tool: dd, matrix: {thp: [always, no]}, host: {thp: $thp}}}"
    assert load(tmp_path, text).workloads["a"].matrix == {"thp": ["always", "no"]}
    with pytest.raises(FsrigError, match="no such setting"):
        load(tmp_path, text.replace("$thp", "never"))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("thp: off", "thp: sometimes", "yml:10: workloads.w.host.thp: .*always, madvise, never"),
        ("thp: off", "thp: $sched", 'matrix.sched: "none" is not a mode'),
        ("thp: off", "hugepages: never", "unknown key"),
        ("$sched,", "sched,", r"Write \$sched"),
        ("$sched,", "[none, kyber],", "one value"),
        ("${mem}", "512", "too little"),
        ("${mem}", "${mem}m", "mixes text and an axis"),
        ("KB: 128", "KB: $bs", "counts bytes"),
        ("add_random", "../../../kernel", "not a file of a queue"),
        ("vm/dirty_ratio", "vm/../../sysrq-trigger", "not the name of a sysctl"),
        ("vm/dirty_ratio", "vm.drop_caches", "cache: cold"),
        ("vm/dirty_ratio", "kernel.modules_disabled", "cannot be undone"),
        ("ratio: 10", "ratio: 10, vm.dirty_bytes: 1g", "sets vm.dirty_ratio to 0"),
        ("ratio: 10", "ratio: 10, vm.dirty_ratio: 5", "repeats"),
    ],
)
def test_typos_are_named(tmp_path, old, new, cause):
    with pytest.raises(FsrigError, match=cause):
        load(tmp_path, STUDY.replace(old, new, 1))


def test_the_control_node_allows_its_own_devices_and_what_is_already_so(tmp_path):
    now = int(Path("/proc/sys/vm/swappiness").read_text())

    def refused(kind, host):
        study = load(tmp_path, f"filesystems: [xfs]\nworkloads: {{a: {{tool: mkfs, host: {host}}}}}")
        return " ".join(refusals(study, [{"name": "t", "kind": kind}]))

    assert not refused("loop", "{queue: {scheduler: none}, memory: 1g}")
    assert not refused("raid", "{queue: {read_ahead_kb: 4m}}")
    assert not refused("disk", f"{{sysctl: {{vm.swappiness: {now}}}, memory: 1g}}")
    assert 'on target "t"' in refused("raid", "{queue: {scheduler: none}}")
    assert 'on target "t"' in refused("disk", "{queue: {read_ahead_kb: 4m}}")
    assert "host.sysctl.vm.swappiness" in refused("loop", f"{{sysctl: {{vm.swappiness: {now + 1}}}}}")
