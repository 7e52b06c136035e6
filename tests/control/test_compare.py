"""`fsrig compare`."""

import json
import shutil
import statistics

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main

from tests.support.nights import compared
from tests.support.reports import fail, small_study, steady
from tests.support.synthetic import environment, make_run, plausible


@pytest.fixture
def compare(tmp_path, capsys):
    """Compares a new run with a steady baseline, and gives the exit code and the output."""
    make_run(tmp_path / "a", small_study(), steady(1))

    def compared(measure, *options, study=None, **run):
        make_run(tmp_path / "b", study or small_study(), measure, **run)
        code = main(["compare", str(tmp_path / "a"), str(tmp_path / "b"), *options])
        return code, "".join(capsys.readouterr())

    return compared


@pytest.mark.parametrize(
    ("xfs", "options", "code", "outcome"),
    [
        (1.0, [], 0, "same"),
        (1.3, [], 0, "better"),
        (1.05, [], 0, "no-worse"),
        (0.8, [], 1, "worse"),
        (1 / 1.05, [], 125, "unsure"),
        (0.9, [], 125, "unsure"),
        (0.9, ["--spread", "1%"], 1, "worse"),
        (1.1, [], 0, "no-worse"),
        (0.8, ["--margin", "30%"], 0, "same"),
        (1.3, ["--metric", "wait"], 1, "worse"),
    ],
)
def test_the_exit_code_suits_bisecting(compare, xfs, options, code, outcome):
    found, text = compare(steady(xfs), "--fail-on-regression", *options)
    assert found == code
    assert f"{outcome:10}xfs w bs=4k threads=1" in text


def test_the_environment_comes_first_then_changes_then_lone_points(compare):
    study = small_study(workload={"matrix": {"threads": [2, 4], "bs": [4096]}})
    study.filesystems["xfs"].mount = "noatime"
    code, text = compare(steady(0.5), study=study, hosts={"beta": environment(kernel="6.12.0")})
    assert code == 0
    parts = ["kernel: 6.1.0-test -> 6.12.0", "mount: noatime", "a spread of 3% between runs"]
    parts += ["0.500 (0.459 to 0.545), 100 op/s -> 50 op/s"]
    parts += ["Only in A", "xfs w bs=64k threads=2", "Only in B", "xfs w threads=4 bs=4k", "Regression"]
    positions = [text.index(part) for part in parts]
    assert positions == sorted(positions)
    assert max(map(len, text.splitlines())) <= 72


@pytest.mark.parametrize("change", [{"run": "sleep 1"}, {"env": {"MODE": "fast"}}, {"block": "fresh"}])
@pytest.mark.parametrize(("options", "code"), [([], 2), (["--fail-on-regression"], 125)])
def test_workloads_whose_definitions_differ_are_not_paired(compare, change, options, code):
    found, text = compare(steady(0.5), *options, study=small_study(workload=change))
    assert found == code
    assert 'the definitions of "w" differ' in text
    assert next(iter(change)) in text
    assert "0.500" not in text


@pytest.mark.parametrize(("run", "is_alike"), [("cp $FSRIG_DATA/corpus .", False), ("true", True)])
def test_a_workload_that_can_read_other_data_is_another_workload(tmp_path, capsys, run, is_alike):
    for name in "ab":
        data = {"corpus": {"source": "/corpus", "sha256": name * 64}}
        make_run(tmp_path / name, small_study(workload={"run": run}, data=data), steady(1), rounds=3)
    main(["compare", str(tmp_path / "a"), str(tmp_path / "b")])
    assert ('the definitions of "w" differ' not in "".join(capsys.readouterr())) == is_alike


@pytest.mark.parametrize(
    ("status", "code"), [("crashed", 1), ("failed", 1), ("invalid", 125), ("skipped", 125)]
)
def test_a_point_that_only_b_cannot_measure(compare, status, code):
    measure = steady(1, then=lambda sample: fail(sample, status) if sample.point["threads"] == 2 else None)
    found, text = compare(measure, "--fail-on-regression")
    assert found == code
    assert f"100 op/s -> {status}" in text


@pytest.mark.parametrize("run", [{"scale": "smoke"}, {"rounds": 2}, {"blocks": 8}, {"blocks": 0}])
def test_too_little_evidence_is_not_a_pass(compare, run):
    assert compare(steady(1), "--fail-on-regression", **run)[0] == 125


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--margin", "lots"], "not a number"),
        (["--margin", "100%"], "not a margin"),
        (["--margin", "5"], "not a margin"),
        (["--metric", "rat"], "It has extents, rate, wait"),
        (["--hosts", "alpha", "gamma"], "B has alpha"),
    ],
)
def test_a_mistake_does_not_mark_a_commit_as_bad(compare, options, said):
    code, text = compare(steady(1), "--fail-on-regression", *options)
    assert code == 125
    assert said in text


def test_two_hosts_of_one_run(tmp_path, capsys):
    hosts = {"old": environment(), "new": environment(kernel="6.12.0")}
    make_run(tmp_path, small_study(), lambda s: steady(0.8 if s.kernel == "6.12.0" else 1)(s), hosts=hosts)
    both = ["compare", str(tmp_path), str(tmp_path), "--fail-on-regression"]
    assert main([*both, "--hosts", "old", "new"]) == 1
    assert main([*both, "--hosts", "new", "old"]) == 0
    assert "6.12.0 -> 6.1.0-test" in capsys.readouterr().out


def test_noise_at_many_points_is_no_regression(tmp_path):
    study = small_study(workload={"matrix": {"bs": list(range(1, 101))}})
    for seed in (1, 2):
        make_run(tmp_path / str(seed), study, plausible(study, seed, noise=0.1), rounds=4)
    arguments = ["compare", str(tmp_path / "1"), str(tmp_path / "2"), "--fail-on-regression", "--margin", "0"]
    assert main(arguments) == 125


def test_json_has_the_numbers_and_the_same_exit_code(compare):
    def spoil(sample):
        sample.flags["cached"] = "Idle."
        if sample.filesystem == "ext4":
            fail(sample, "crashed")

    hosts = {"beta": environment(kernel="6.12.0")}
    code, text = compare(steady(0.5, then=spoil), "--json", "--fail-on-regression", hosts=hosts)
    document = json.loads(text)
    assert (code, document["regressed"], document["margin"]) == (1, True, 0.05)
    (found,) = document["comparisons"]
    assert ([side["run"] for side in found["a"]], found["b"]["host"]) == (["a"], "beta")
    assert {"name": "kernel", "a": "6.1.0-test", "b": "6.12.0"} in found["environment"]
    xfs, ext4 = found["changes"][:2]
    assert (xfs["point"], xfs["unit"]) == ({"bs": 4096, "threads": 1, "filesystem": "xfs"}, "op/s")
    assert [xfs[key] for key in ("a", "b", "ratio")] == pytest.approx([100, 50, 0.5], rel=1e-3)
    assert xfs["low"] < 0.5 < xfs["high"]
    assert 'B: Flagged "cached"' in xfs["remarks"][0]
    assert [ext4[key] for key in ("outcome", "b", "ratio", "remarks")] == [
        "broken",
        None,
        None,
        ["B: crashed"],
    ]


NIGHTS = (1.0, 0.93, 1.06, 0.97, 1.08, 0.95, 1.07)


@pytest.fixture
def nightly(tmp_path, capsys):
    """Seven nights that differ. Compares tonight with all that a shell pattern would match."""
    for number, level in enumerate(NIGHTS):
        make_run(tmp_path / f"night{number}", small_study(), steady(level), rounds=3)

    def compared(level, *options, pattern="night*", then=None):
        shutil.rmtree(tmp_path / "night9", ignore_errors=True)
        make_run(tmp_path / "night9", small_study(), steady(level, then=then), rounds=3)
        folders = map(str, [*sorted(tmp_path.glob(pattern)), tmp_path / "night9"])
        code = main(["compare", *folders, "--fail-on-regression", *options])
        return code, capsys.readouterr().out

    return compared


def test_a_usual_night_is_no_regression_and_a_step_is(nightly):
    assert nightly(0.94, pattern="night6")[0] == 125
    code, text = nightly(0.94)
    assert (code, "A has 7 runs" in text) == (0, True)
    assert nightly(0.6)[0] == 1
    assert nightly(0.6, "--margin", "80%")[0] == 0


@pytest.mark.parametrize("pattern", ["night0", "night*"])
@pytest.mark.parametrize(("level", "share", "code"), [(0.6, 0.4, 125), (0.3, 0.1, 1), (0.6, 0.01, 1)])
def test_a_change_that_disturbance_can_explain_is_withheld(nightly, pattern, level, share, code):
    others = {"cpu": share, "cpu_by": "updatedb"}
    found, text = nightly(level, pattern=pattern, then=lambda sample: sample.proof.update(others=others))
    assert (found, "worse     xfs" in text) == (code, code == 1)
    assert code == 1 or ("B was disturbed" in text and "updatedb" in text)


def test_a_gain_over_a_disturbed_run_is_withheld(tmp_path, capsys):
    make_run(tmp_path / "a", small_study(), steady(0.6, 0.6, lambda it: it.proof.update(others={"cpu": 0.4})))
    make_run(tmp_path / "b", small_study(), steady(1))
    main(["compare", str(tmp_path / "a"), str(tmp_path / "b")])
    text = capsys.readouterr().out
    assert "A was disturbed" in text and "better" not in text


def test_no_run_counts_twice(nightly, tmp_path):
    shutil.copytree(tmp_path / "night0", tmp_path / "night0-copy")
    make_run(tmp_path / "night8", small_study(), blocks=0)
    document = json.loads(nightly(0.9, "--json")[1])
    (found,) = document["comparisons"]
    assert [side["run"] for side in found["a"]] == [f"night{number}" for number in range(7)]
    assert "night8 has no samples" in document["notes"][0]
    assert found["changes"][0]["a"] == pytest.approx(100 * statistics.geometric_mean(NIGHTS), rel=1e-3)


@pytest.mark.parametrize(
    "unlike",
    [{"workload": {"run": "sleep 1"}}, {"filesystems": {"xfs": {"type": "xfs", "mount": "sync"}}}],
    ids=["command", "recipe"],
)
def test_nights_that_measured_different_things_are_not_averaged(nightly, tmp_path, unlike):
    make_run(tmp_path / "night7", small_study(**unlike), steady(1), rounds=3)
    code, text = nightly(0.6)
    assert (code, "Not paired" in text, "Changes:" in text) == (125, True, False)


def test_options_may_stand_between_the_two_runs(tmp_path):
    make_run(tmp_path, small_study(), steady(1), rounds=3)
    assert main(["compare", str(tmp_path), "--fail-on-regression", str(tmp_path)]) == 0


@pytest.mark.parametrize("skewed", [False, True])
def test_one_run_against_one_gives_few_false_alarms_and_finds_a_step(skewed):
    assert compared(1, 1, points=4, trials=150, skewed=skewed)[1] <= 0.05
    assert compared(1, 0.75, points=4, trials=50, skewed=skewed)[1] >= 0.9
