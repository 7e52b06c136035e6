"""What a "why" says and leaves unsaid, on made-up counters."""

import json
import random
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.build import write_report
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.summary import Summary
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.tables import profiles
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run

from tests.support.counters import phase, timelines
from tests.support.reports import small_study, steady
from tests.support.synthetic import environment, make_run

WRITES = {"written_bytes": 35, "write_time": 6, "busy_time": 3}


def costly(slower=None, faster=None, xfs=2.0, rounds=range(1, 7), then=None):
    """ext4 is the slower. The factors on its counters apply in these rounds."""

    def add(sample):
        factors = faster if sample.filesystem == "xfs" else slower if sample.round in rounds else None
        sample.phases = [phase(sample.metrics["rate"] * 1000, **(factors or {}))]
        if then:
            then(sample)

    return steady(xfs, then=add)


def summary(tmp_path, measure, study=None):
    return Summary(make_run(tmp_path / "run", study or small_study(), measure).measured())


def kinds(found):
    return [cause.kind for cause in found.findings[0].why.causes]


def test_the_largest_cause_comes_first_and_is_worded_as_evidence(tmp_path):
    found = summary(tmp_path, costly({"own_user_time": 4, **WRITES, "busy_time": 2.5}))
    why = found.findings[0].why
    assert kinds(found) == ["writes", "user"]
    assert why.lead.startswith("Why ext4 may be slower at bs=")
    assert why.causes[0].sentence == "It wrote 140 KiB to the device per operation, against 4 KiB."


@pytest.mark.parametrize(
    "measure",
    [
        costly(),
        costly(faster=WRITES),
        costly(WRITES, rounds=range(1, 5)),
        costly({"own_faults": 3, "own_system_time": 1.02}),
    ],
    ids=["no difference", "the wrong way", "not in every round", "too small to matter"],
)
def test_nothing_stands_out(tmp_path, measure):
    why = summary(tmp_path, measure).findings[0].why
    assert why.causes == []
    assert why.lead.startswith("No counter explains why ext4 is slower")


def test_a_few_stray_reads_are_no_cause_of_a_busier_device(tmp_path):
    def stray(times):
        return dict.fromkeys(("reads", "read_bytes", "read_time"), times * 1e-4)

    assert kinds(summary(tmp_path, costly({**stray(3), "write_time": 0.5, "busy_time": 3}, stray(1)))) == [
        "device"
    ]


def test_the_waiting_that_comes_with_more_traffic_is_not_put_before_it(tmp_path):
    def slept(sample):
        sample.phases[0]["seconds"] = 50

    found = summary(tmp_path, costly({**WRITES, "switches": 3}, then=slept))
    assert kinds(found)[0] == "writes"


def test_the_waiting_that_comes_with_a_slower_device_is_the_devices(tmp_path):
    def slept(sample):
        # Each operation takes 4 ms longer, of which the device is busy for 1.5.
        each = 5e-3 if sample.filesystem == "ext4" else 1e-3
        sample.phases[0]["seconds"] = each * sample.phases[0]["tool"]["operations"]

    assert kinds(summary(tmp_path, costly({"busy_time": 39, "switches": 2}, then=slept))) == ["device"]


def test_a_contradicted_claim_without_a_gap_or_without_timings_says_so(tmp_path):
    assert "Neither side is clearly slower" in summary(tmp_path, costly(WRITES, xfs=1)).findings[0].why.lead
    counted = summary(tmp_path / "b", costly(), small_study({"metric": "extents"}))
    assert "two timings" in counted.findings[0].why.lead


def test_a_why_without_samples_to_show_still_gets_its_page(tmp_path):
    make_run(tmp_path, small_study(), costly(xfs=1.0))
    write_report(tmp_path)
    assert '<div class="why"><p>' in (tmp_path / "report.html").read_text()


def test_a_gap_that_no_claim_is_about_gets_a_why_too(tmp_path):
    study = small_study(workload={"metrics": {"rate": {"unit": "op/s", "better": "higher"}}}, claims={})
    gaps = summary(tmp_path, costly(WRITES), study).gaps
    assert [why.causes[0].kind for *_, why in gaps] == ["writes"] * 4
    # With no claim, the study's first filesystem is the baseline.
    assert gaps[0][2].lead.endswith("ext4 had 50% lower rate than xfs. Why ext4 may be slower:")


@pytest.mark.slow
def test_a_filesystem_against_itself_seldom_gets_a_cause(tmp_path):
    """All of a sample's counters move with its luck, which is the hardest case."""
    draw, named = random.Random(7), 0
    study = small_study({"each": []}, {"matrix": {"bs": [4096]}})

    def measure(sample):
        luck = draw.lognormvariate(0, 0.3)
        sample.metrics = {"rate": 100 / luck}
        sample.phases = [phase(1e5 / luck, draw, 0.05, **dict.fromkeys(WRITES, luck))]

    for number in range(100):
        found = Summary(make_run(tmp_path / str(number), study, measure, rounds=4).measured())
        named += any(why and why.causes for why in (found.findings[0].why, *(it[2] for it in found.gaps)))
    assert named <= 5


def profiled(sample):
    symbols = {f"usual{n}": 0.5 for n in range(48)}
    own = {"xfs": {"xfs_hot": 60, "both": 1}, "ext4": {"ext4_hot": 30, "both": 2}}
    sample.monitors = {"perf": {"event": "cycles", "symbols": symbols | own[sample.filesystem]}}


def test_only_a_symbol_of_the_slower_side_is_offered_and_an_unlisted_one_is_a_bound(tmp_path):
    found = summary(tmp_path, costly({"own_system_time": 3}, then=profiled))
    assert "ext4_hot had 30.0% of its profile, against at most 0.5%" in found.findings[0].why.sentences[0]
    assert next(profiles(found.places[0])).rows[0] == ["xfs_hot", "60.00", "at most 0.50", "+59.50"]
    without_counters = summary(tmp_path / "old", steady(2, then=profiled)).findings[0]
    assert without_counters.why is None
    assert [it for it in without_counters.remarks if "ext4_hot" in it and "xfs_hot" not in it]


@pytest.mark.slow
@pytest.mark.parametrize("anonymous", [False, True])
def test_the_report_has_the_why_its_timelines_and_a_flame_graph(tmp_path, anonymous):
    study = small_study({"since": "It has <since> changed."})
    run = make_run(tmp_path / "run", study, costly(WRITES, then=profiled))
    for sample in run.host("alpha").samples:
        stacks = {"write;copy": 40, f"write;{sample.filesystem}_hot": 60}
        run.host("alpha").save_details(sample.id, timelines(sample, random.Random(1)) | {"stacks": stacks})
    assert "could not be drawn" not in write_report(run.path, anonymous)
    page, text = ((run.path / f"report.{it}").read_text() for it in ("html", "txt"))
    assert 'href="#timeline-1"' in page
    assert 'id="timeline-1"' in page
    assert "Device traffic: ext4" in page
    assert "ext4_hot: 0.0% for xfs, 60.0% for ext4" in page
    assert "It has &lt;since&gt; changed." in page
    assert "Since the publication: It has <since> changed." in text
    (claim,) = json.loads((run.path / "claims.json").read_text())["claims"]
    assert (claim["why"]["slower"], claim["why"]["causes"][0]["kind"]) == ("ext4", "writes")


def test_a_lost_or_damaged_timeline_costs_only_its_picture(tmp_path):
    run = make_run(tmp_path / "run", small_study(), costly(WRITES))
    for sample in run.host("alpha").samples[::2]:
        run.host("alpha").save_details(sample.id, {})
        Path(run.host("alpha").path, "details", f"{sample.id}.json").write_text('{"timelines": [{"cou')
    assert "Why ext4 may be slower" in write_report(run.path)
    assert "#timeline-" not in (run.path / "report.html").read_text()


def described(path, scheduler, reflink, config, study=None):
    host = make_run(path, study or small_study(), steady(), {"alpha": environment()}).host("alpha")
    block = next(it for it in host.blocks if it.filesystem == "xfs")
    block.surroundings = {"device": {"scheduler": scheduler, "firmware": "1.0"}, "mkfs": {"reflink": reflink}}
    host.save_block(block)
    host.save_config("", config.encode())
    return str(path)


def test_compare_names_what_the_host_mkfs_and_the_config_changed(tmp_path, capsys):
    old = described(tmp_path / "a", "none", "0", "CONFIG_HZ=250\n# CONFIG_PREEMPT is not set\nCONFIG_SMP=y\n")
    new = described(tmp_path / "b", "bfq", "1", "CONFIG_HZ=1000\nCONFIG_PREEMPT=y\nCONFIG_SMP=y\n")
    make_run(tmp_path / "unrecorded", small_study(), steady())

    def differing(first):
        main(["compare", first, new, "--json"])
        return [
            list(it.values()) for it in json.loads(capsys.readouterr().out)["comparisons"][0]["environment"]
        ]

    assert differing(old) == [
        ["scheduler", "none", "bfq"],
        ["mkfs of xfs: reflink", "0", "1"],
        ["CONFIG_HZ", "250", "1000"],
        ["CONFIG_PREEMPT", "none", "y"],
    ]
    assert differing(str(tmp_path / "unrecorded")) == []


def test_the_published_machine_is_set_against_this_one(tmp_path):
    source = {"title": "T", "hardware": {"scheduler": "cfq", "firmware": "1.0", "rack": "19 inch"}}
    path = described(tmp_path / "a", "none", "1", "", small_study(source=source))
    write_report(Run.open(path).path)
    assert "differs:\n  scheduler: none\n\n" in Path(path, "details.txt").read_text()
