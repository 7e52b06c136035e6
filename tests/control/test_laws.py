"""The laws, on the figures that tools have been seen to give, and on a stored run of an earlier release."""

import json
import shutil
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.layers import LAYERS
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.model import Sample
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.axes import Variant
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts import laws
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts.cells import main_metrics
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts.groups import value_of
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts.judging import judge

from tests.support.synthetic import make_run

SAVED = Path(__file__).resolve().parents[1] / "data/runs"
STUDY = """
filesystems:
  plain: {type: btrfs}
  high: {type: btrfs, mount: "compress=zstd:19"}
  quiet: {type: btrfs, mount: "compress=zstd:19,noatime"}
  layered: {type: xfs, over: [overlay]}
workloads:
  w:
    tool: fio
    matrix: {depth: [1, 32]}
    job: |
      [a]
      size=1m
      iodepth=${depth}
"""
# One read at a time, of 100 us, for a second.
SOUND = {"iops": 1e4, "latency_mean": 1e-4, "latency_max": 0.01, "device_read": 40e6, "reads_per_op": 1.0}


def study_of(folder, text=STUDY):
    (folder / "s.yml").write_text(text)
    return load_study(folder / "s.yml")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return study_of(tmp_path_factory.mktemp("study"))


def checked(study, metrics=(), proof=(), counted=1.0, filesystem="plain"):
    sample = Sample("", "", "t", 1, 1, Variant(filesystem=filesystem), "w", {"depth": 1}, "ok")
    sample.metrics = SOUND | dict(metrics)
    sample.proof = {"queues": {"latency_mean": ["iops", 1, 1]}, "direct_read": 40e6, **dict(proof)}
    sample.commands = [{"timed": True, "started": 10.0, "ended": 11.3}]
    sample.phases = [
        {"metrics": [], "seconds": 1.3, "counts": {"busy_time": 1}, "tool": {"seconds": counted}}
    ]
    laws.apply(study, sample)
    return sample


@pytest.mark.parametrize(
    ("changes", "absent", "reason"),
    [
        ({}, set(), ""),
        ({"metrics": {"latency_max": 1536}}, {"latency_mean", "latency_max"}, "in a sample of 1.3 s"),
        (
            {"metrics": {"a.read_latency_p99": 8e9}},
            {"a.read_latency_p99", "latency_mean", "latency_max"},
            "8e+09",
        ),
        ({"metrics": {"sync_latency_max": 2}}, {"sync_latency_max"}, "in a sample of"),
        ({"metrics": {"latency_mean": 3e-4}}, {"latency_mean", "latency_max"}, "at most 1"),
        ({"metrics": {"latency_mean": 1e-6}}, {"latency_mean", "latency_max"}, "at least 1"),
        ({"metrics": {"device_read": 36e6, "log.iops": 5}}, set(SOUND) - {"device_read"}, "direct reads"),
        ({"metrics": {"device_read": 16e6}, "proof": {"stored_share": 0.4}}, set(), ""),
        ({"proof": {"created": [73239, 200]}}, set(SOUND) - {"device_read"}, "200 files"),
        ({"proof": {"created": [200, 200]}}, set(), ""),
        ({"proof": {"trimmed": [4096000, 2048000]}}, set(SOUND) - {"device_read"}, "that fio trimmed"),
        ({"proof": {"trimmed": [4096000, 4096000]}}, set(), ""),
        ({"counted": 0.2}, {"reads_per_op"}, "cover 0.2 s"),
    ],
)
def test_a_figure_that_breaks_a_law_is_absent_with_the_reason(study, changes, absent, reason):
    sample = checked(study, **changes)
    assert {name for name in sample.metrics if value_of(sample, name) is None} == absent
    assert all(reason in sample.absent(name) for name in absent)
    assert list(sample.flags) == ["impossible"] * bool(absent)


def test_a_layer_can_say_that_a_law_does_not_apply(study, monkeypatch):
    assert {law for layer in LAYERS.values() for law in layer.exempt_from} <= set(laws.LAWS)
    monkeypatch.setattr(LAYERS["overlay"], "exempt_from", ("direct_reads",))
    flags = [checked(study, {"device_read": 0}, filesystem=name).flags for name in ("layered", "plain")]
    assert list(map(bool, flags)) == [False, True]


@pytest.mark.parametrize(
    ("asked", "shown", "applied"),
    [
        ("compress=zstd:19", "compress=zstd:15", False),
        ("dax=always", "dax=never", False),
        ("nodiscard", "discard", False),
        ("compress=zstd", "compress=zstd:3", True),
        ("compress=zstd:0", "compress=zstd:3", True),
        ("logbsize=262144", "logbsize=256k", True),
        ("size=50%,mode=0755", "size=4096k,mode=755", True),
        ("discard,data=ordered", "rw,discard=async", True),
    ],
)
def test_a_mount_option_is_flagged_only_if_the_kernel_took_another(study, asked, shown, applied):
    study = study.model_copy(deep=True)
    study.filesystems["plain"].mount = asked
    flags = checked(study, proof={"mount_options": shown.split(",")}).flags
    assert (not flags) if applied else (asked in flags["no-effect"] and shown in flags["no-effect"])


def test_no_claim_gets_a_verdict_from_a_setting_that_had_no_effect(tmp_path):
    claims = {
        "compare: {depth: [1, 32]}, where: {filesystem: plain}": "iodepth",
        "compare: {filesystem: [plain, layered]}, where: {depth: 32}": "iodepth",
        "compare: {filesystem: [high, plain]}, where: {depth: 1}": "zstd:19",
        "compare: {filesystem: [high, quiet]}, where: {depth: 1}": "",
        "compare: {filesystem: [plain, layered]}, where: {depth: 1}": "",
    }
    lines = [f"  c{n}: {{says: Same, metric: iops, expect: same, {it}}}" for n, it in enumerate(claims)]
    study = study_of(tmp_path, "\n".join([STUDY, "claims:", *lines]))

    def measure(sample):
        sample.metrics = {"iops": 1000 + sample.round + len(sample.filesystem) * (sample.round % 2)}
        sample.proof["mount_options"] = ["compress=zstd:15"] * (sample.filesystem in ("high", "quiet"))
        if sample.point["depth"] == 32:
            sample.proof["no_effect"] = {"iodepth": "iodepth=32 has no effect."}

    make_run(tmp_path / "run", study, measure)
    samples = Run.open(tmp_path / "run").host("alpha").samples
    for claim, named in zip(study.claims.values(), claims.values(), strict=True):
        result = judge(study, claim, samples, 2)
        assert result.verdict == ("not-testable" if named else "holds")
        assert named in result.obstacle


def test_the_plan_warns_of_a_depth_that_the_engine_ignores(tmp_path, capsys):
    study_of(tmp_path)
    main(["plan", str(tmp_path / "s.yml")])
    assert "Warning In w, iodepth=32 has no effect" in " ".join(capsys.readouterr().out.split())


def earlier(folder, lines, change=lambda sample: None):
    """A run of format 2 as if its job file had had these lines too."""
    shutil.copytree(SAVED / "format-2-plain", folder)
    study = json.loads((folder / "study.json").read_text())
    study["workloads"]["job"]["job"] += lines
    (folder / "study.json").write_text(json.dumps(study))
    path = folder / "hosts/local/samples.jsonl"
    records = [json.loads(line) for line in path.read_text().splitlines()]
    for record in records:
        change(record)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return [it for it in Run.open(folder).host("local").samples if it.workload == "job"]


def test_an_earlier_async_latency_is_never_taken_for_todays(tmp_path, capsys):
    stored = earlier(tmp_path / "sync", "")
    for old, new in zip(stored, earlier(tmp_path / "async", "ioengine=io_uring\n"), strict=True):
        assert value_of(new, "writes.write_completion_latency_p50") == value_of(old, "latency_p50") > 0
        assert value_of(new, "sync_latency_p50") == value_of(old, "sync_latency_p50")
        assert value_of(new, "latency_p50") is None
    main(["compare", str(tmp_path / "async"), str(tmp_path / "async"), "--metric", "latency_p50"])
    assert "now completion_latency_p50" in " ".join(capsys.readouterr().out.split())


def test_the_laws_apply_to_a_run_already_taken(tmp_path):
    def count_a_fifth(sample):
        sample["phases"][0]["tool"]["operations"] /= 5
        sample["metrics"]["latency_max"] = 1536

    for sample in earlier(tmp_path / "run", "iodepth=32\n", count_a_fifth):
        assert "iodepth=32" in sample.flags["no-effect"]
        assert sample.absent("latency_mean") and sample.absent("write_amplification")
        assert value_of(sample, "iops")


def test_no_stored_sample_breaks_a_law():
    samples = [it for run in SAVED.iterdir() for host in Run.open(run).hosts.values() for it in host.samples]
    assert sum("queues" in it.proof for it in samples) > 90
    assert not [it.flags for it in samples if {"impossible", "no-effect"} & set(it.flags)]


def test_another_tools_own_metrics_need_an_after_step(tmp_path):
    text = STUDY + "    metrics: {files: {pattern: '(.+)'}}\n"
    with pytest.raises(FsrigError, match="output of `after`"):
        study_of(tmp_path, text)
    assert main_metrics(study_of(tmp_path, text + "    after: ls | wc -l\n"), "w") == ["files", "bandwidth"]
