"""Claims whose sides are targets, or combinations of axes: read, planned, judged and reported."""

import json

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.analysis.findings import findings_of, places_of
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.measured import Measured, MeasuredHost
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report import exports, ratio_map
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.anonymous import anonymous
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.letter import letter
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.summary import Summary
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import count_samples

from tests.support.studies import PaperRun, load, target

STUDY = """
filesystems: %(filesystems)s
%(top)s
workloads:
  w:
    tool: fio
    matrix: %(matrix)s
    options: {rw: randwrite, direct: true, size: %(size)s, runtime: 60}
claims:
  c: {metric: iops, compare: %(compare)s, expect: %(expect)s, %(more)s}
"""
USUAL = {"filesystems": "[xfs, ext4]", "top": "", "matrix": "{bs: [4k]}", "size": "64m", "expect": "better"}
DRIVES = "{target: [fast, slow]}"
KERNELS = "kernels: {old: {}, new: {args: mitigations=off}}"
BOTH = "[{kernel: new, filesystem: xfs}, {kernel: old, filesystem: ext4}]"
HOUR = 3600


@pytest.fixture
def study(tmp_path):
    def make(compare, only=None, **parts):
        return load(tmp_path, STUDY % {**USUAL, "more": "", "compare": compare, **parts}, only=only)

    return make


def ran(study, targets, speed, **asked):
    """`speed` gives the value of a block, before 0.1% of noise."""
    run = PaperRun(study, targets, **{"until_decided": True, **asked})
    run.value = lambda block, task: speed(block) * (1 + len(run.samples) * 7 % 5 / 4000)
    return run.finish()


def measured(run):
    plan = run.plan | {"finished": True}
    host = MeasuredHost("host", run.environment, plan, run.blocks, run.samples, run.samples, True)
    host.decisions = run.decisions
    return Measured(None, run.request, run.study, [host])


def verdicts(run):
    whole = measured(run)
    return {it.target: it.result.verdict for it in findings_of(whole, places_of(whole))}


def last_rounds(run):
    return {block.target: block.round for block in run.blocks}


def text_of(run):
    return " ".join(letter(Summary(measured(run))).split())


def by_target(**speeds):
    return lambda block: speeds.get(block.target, 100)


def test_two_targets_take_turns_stop_together_and_are_named(study):
    hosts = {name: target() for name in ("fast", "slow", "spare")}
    run = ran(study(DRIVES), hosts, by_target(fast=300))
    assert verdicts(run) == {"fast+slow": "holds"}
    assert last_rounds(run)["fast"] == last_rounds(run)["slow"] == 3
    firsts = [next(it.target for it in run.blocks if it.round == n and it.target != "spare") for n in (1, 2)]
    assert sorted(firsts) == ["fast", "slow"]
    text = text_of(run)
    assert "fast had 3 times the iops of slow" in text
    assert "filesystem slow fast change" in text and "host / spare" in text
    (joined,) = Summary(measured(run)).across
    assert [[it.name for it in pair] for pair in ratio_map.pairs_of(joined)] == [
        ["xfs/fast", "xfs/slow"],
        ["ext4/fast", "ext4/slow"],
    ]


def test_an_anonymous_report_keeps_the_names_that_a_claim_uses(study):
    run = ran(study(DRIVES), {name: target() for name in ("fast", "slow", "secret")}, by_target(fast=200))
    hidden = anonymous(measured(run))
    (claim,) = json.loads(exports.claims_json(Summary(hidden)))["claims"]
    assert (claim["verdict"], claim["groups"][0]["sides"]) == ("holds", ["fast", "slow"])
    assert {it.target for it in hidden.hosts[0].samples} == {"fast", "slow", "target1"}


def test_several_targets_of_one_backing_stop_once_their_own_pairs_are_decided(study):
    hosts = {"r": target(backing="ram"), "clear": target(), "close": target(), "ahead": target()}
    draws = iter(range(10**6))

    def speed(block):
        noise = 1 + next(draws) * 7 % 11 / 50 if block.target == "close" else 1
        return {"r": 200, "clear": 100, "close": 150, "ahead": 400}[block.target] * noise

    run = ran(study("{backing: [ram, disk]}"), hosts, speed)
    assert verdicts(run) == {"r+clear": "holds", "r+close": "holds", "r+ahead": "contradicted"}
    last = last_rounds(run)
    assert last["clear"] == last["ahead"] == 3 < last["close"] == last["r"] < run.plan["stop"]["least"]


def test_a_budget_gives_compared_targets_the_same_cut(study):
    # Alone, RAM would keep longer samples than the disk, which takes longer to format.
    hosts = {"fast": target(backing="ram", cores=16), "slow": target(size=2**41, cores=12)}
    matrix = "{numjobs: 1..cores}"
    written = study(DRIVES, matrix=f"{matrix}\n    per_core: numjobs", filesystems="[ext4]")
    parts = PaperRun(written, hosts, budget=3 * HOUR).plan["targets"]
    fast, slow = (
        {it["point"]["numjobs"]: it["settings"] for it in part["points"] if it["number"] in used}
        for part in parts.values()
        for used in [part["claims"]["c"]["points"]]
    )
    assert fast == slow and max(fast) == 12 and len(fast) < 12 and fast[1]["runtime"] < 60


def test_a_missing_target_is_announced_before_the_run(study):
    run = PaperRun(study(DRIVES), {"fast": target(), "hdd": target()}, rounds=1)
    (note,) = run.plan["notes"]
    assert "needs a target named slow" in note and "hdd (backing disk)" in note
    assert "not-testable: c The claim needs a target named slow." in text_of(run.finish())


def test_a_setting_that_follows_the_target_is_announced(study):
    hosts = {"fast": target(size=2**30), "slow": target(size=2**32)}
    (note,) = PaperRun(study(DRIVES, size="{of: target, times: 0.25}"), hosts).plan["notes"]
    assert "size is 256m on fast and 1g on slow" in note


def test_a_claim_on_the_course_keeps_its_samples_whole_and_warns_of_short_ones(tmp_path):
    text = STUDY.replace("metric: iops", "metric: throughput_low") % {**USUAL, "more": "", "compare": DRIVES}
    hosts = {"fast": target(backing="ram"), "slow": target(backing="ram")}
    plan = PaperRun(load(tmp_path, text), hosts, budget=HOUR / 3).plan
    assert plan["targets"]["fast"]["points"][0]["settings"]["runtime"] == 60
    assert any("is not shortened" in note for note in plan["notes"])
    (note,) = PaperRun(load(tmp_path, text.replace("runtime: 60", "runtime: 3")), hosts).plan["notes"]
    assert "may be too short for the throughput_low" in note


def test_plan_assumes_the_targets_that_claims_name(study, tmp_path, capsys):
    study(DRIVES)
    assert main(["plan", str(tmp_path / "study.yml"), "--json"]) == 0
    assert list(json.loads(capsys.readouterr().out)["targets"]) == ["fast", "slow"]


def test_where_chooses_a_target(study):
    written = study("{filesystem: [xfs, ext4]}", more="where: {target: fast}")
    run = ran(
        written, {"fast": target(), "slow": target()}, lambda it: 200 if it.filesystem == "xfs" else 100
    )
    assert verdicts(run) == {"fast": "holds"}


@pytest.mark.parametrize(("large", "verdict"), [(300, "holds"), (50, "contradicted")])
def test_two_combinations_are_compared_and_only_they_get_further_rounds(study, large, verdict):
    speeds = {"xfs/new": large, "ext4/old": 100, "xfs/old": 1000, "ext4/new": 10}
    run = ran(study(BOTH, top=KERNELS), None, lambda block: speeds[block.variant.name])
    assert verdicts(run) == {"scratch": verdict}
    assert run.plan["targets"]["scratch"]["claims"]["c"]["filesystems"] == ["xfs/new", "ext4/old"]
    summary = Summary(measured(run))
    assert summary.findings[0].result.groups[0].ratio == pytest.approx(large / 100, rel=0.002)
    assert summary.findings[0].reason.startswith("xfs/new had ")
    assert [[it.name for it in pair] for pair in ratio_map.pairs_of(summary.places[0])] == [
        ["xfs/new", "ext4/old"]
    ]
    assert "ext4/old xfs/old xfs/new ext4/new" in text_of(run)


def test_a_combination_can_have_a_target_and_an_axis_of_the_workload(study):
    sides = "[{target: fast, filesystem: xfs, bs: 8k}, {target: slow, filesystem: ext4, bs: 4k}]"
    run = ran(
        study(sides, matrix="{bs: [4k, 8k]}"), {"fast": target(), "slow": target()}, by_target(fast=300)
    )
    assert "xfs bs=8k on fast had 3" in text_of(run)
    assert {name: it["claims"]["c"] for name, it in run.plan["targets"].items()} == {
        "fast": {"filesystems": ["xfs"], "points": [2]},
        "slow": {"filesystems": ["ext4"], "points": [1]},
    }


LIMITED = "{xfs: {type: xfs, kernels: new}, ext4: {type: ext4, kernels: [old]}, btrfs: }"


def test_a_recipe_has_no_block_on_a_kernel_that_it_leaves_out(study):
    written = study(BOTH, top=KERNELS, filesystems=LIMITED)
    run = ran(written, None, lambda block: 300 if block.filesystem == "xfs" else 100)
    assert {it.variant.name for it in run.blocks} == {"xfs/new", "ext4/old", "btrfs/old", "btrfs/new"}
    assert verdicts(run) == {"scratch": "holds"}
    assert count_samples(written, 1) == 4
    assert "xfs: default options, only on new" in text_of(run)


@pytest.mark.parametrize("more", ["", "each: filesystem"])
def test_a_claim_on_kernels_covers_the_recipes_that_run_on_both(study, more):
    written = study("{kernel: [new, old]}", top=KERNELS, filesystems=LIMITED, more=more)
    run = ran(written, None, lambda block: 300 if block.kernel_name == "new" else 100)
    assert verdicts(run) == {"scratch": "holds"} and last_rounds(run) == {"scratch": 3}


def test_narrowing_drops_what_then_has_nothing_to_run_with(study):
    limited = {"top": KERNELS, "filesystems": LIMITED}
    assert list(study(BOTH, "kernel=old", **limited).filesystems) == ["ext4", "btrfs"]
    assert list(study(BOTH, "filesystem=xfs", **limited).kernels) == ["new"]
    with pytest.raises(FsrigError, match="runs only on those"):
        study(BOTH, "filesystem=xfs;kernel=old", **limited)


VERSIONS = """programs:
  xfs-progs: {source: src, build: make, versions: {v5: {}, v6: {}, v7: {optional: true}}}
"""


def test_versions_take_turns_and_the_report_names_what_their_mkfs_made(study, tmp_path):
    (tmp_path / "src").mkdir()
    parts = {"top": VERSIONS, "filesystems": "[xfs]"}
    assert list(study("{xfs-progs: [v6, v5]}", "xfs-progs=v7", **parts).axes[1].values) == ["v7"]
    run = ran(
        study("{xfs-progs: [v6, v5]}", **parts), None, lambda it: 300 if "v6" in it.variant.name else 100
    )
    assert [it.variant["xfs-progs"] for it in run.blocks[:4]] in (
        ["v5", "v6", "v6", "v5"],
        ["v6", "v5", "v5", "v6"],
    )
    for block in run.blocks[:2]:
        is_new = block.variant["xfs-progs"] == "v6"
        made = {
            "data bsize": "4096",
            "meta-data bigtime": str(int(is_new)),
            "features": "a b" + " c" * is_new,
        }
        block.mounted["type"] = "xfs"
        block.surroundings["mkfs"] = made | {"program version": f"{5 + is_new}.0"}
    text, said = text_of(run), "meta-data bigtime 1 against 0; features c against none"
    assert f"One recipe made different filesystems (v6 against v5): {said}." in text
    assert f"xfs/v6 against xfs/v5: {said}" in text
    assert "mkfs.xfs (xfs/v5) 5.0, mkfs.xfs (xfs/v6) 6.0" in text
    (finding,) = Summary(anonymous(measured(run))).findings
    assert (finding.result.verdict, finding.result.groups[0].sides) == ("holds", ("v6", "v5"))


@pytest.mark.parametrize(
    ("compare", "unused_on", "verdict"),
    [
        ("[{xfs-progs: v6, filesystem: xfs}, {xfs-progs: v5, filesystem: ext4}]", ["ext4"], "holds"),
        (
            "[{xfs-progs: v6, filesystem: xfs}, {xfs-progs: v5, filesystem: ext4}]",
            ["ext4", "xfs"],
            "not-testable",
        ),
        ("{xfs-progs: [v6, v5]}", ["ext4"], "not-testable"),
    ],
)
def test_one_side_of_a_combination_need_not_run_the_program(study, tmp_path, compare, unused_on, verdict):
    (tmp_path / "src").mkdir()
    run = ran(study(compare, top=VERSIONS), None, lambda it: 300 if "v6" in it.variant.name else 100)
    for sample in (it for it in run.samples if it.filesystem in unused_on):
        sample.proof["no_effect"] = {"program xfs-progs": "It had no effect."}
    assert verdicts(run) == {"scratch": verdict}


def test_an_axis_that_both_sides_share_is_a_where(study):
    claim = study(BOTH.replace("old", "new"), top=KERNELS).claims["c"]
    assert (claim.compare, claim.where) == ({"filesystem": ("xfs", "ext4")}, {"kernel": ["new"]})


@pytest.mark.parametrize(
    ("compare", "parts", "said"),
    [
        ("[{kernel: new}, {filesystem: xfs}]", {}, "for only one side"),
        ("[{kernel: new}, {kernel: NEW}]", {}, "two sides that are the same"),
        ("[{kernel: new}]", {}, "or two combinations"),
        ("[xfs, ext4]", {}, "one axis and two of its values"),
        ("xfs", {}, "one axis and two of its values"),
        ("{kernel: [new, old], filesystem: [xfs, ext4]}", {}, "or two combinations"),
        (BOTH.replace("xfs", "zfs"), {}, "is not a filesystem"),
        (BOTH, {"more": "each: kernel"}, "in `each` too"),
        (BOTH, {"expect": "{scaling: [1, 2]}"}, "differ on one axis"),
        (
            "{filesystem: [xfs, ext4]}",
            {"filesystems": LIMITED},
            "xfs runs only on new; ext4 runs only on old",
        ),
        (BOTH, {"filesystems": LIMITED.replace("new", "newer")}, "is not a kernel of this study"),
        (DRIVES, {"filesystems": LIMITED, "top": ""}, "the study has none"),
        ("{target: [fast, others]}", {}, "not for backing, target"),
        (BOTH, {"top": f"{KERNELS}\nfigures: [{{title: t, metric: iops, x: target}}]"}, "must compare them"),
    ],
)
def test_sides_that_cannot_be_compared_are_refused(study, compare, parts, said):
    with pytest.raises(FsrigError, match=said):
        study(compare, **{"top": KERNELS, **parts})
