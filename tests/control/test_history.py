"""`fsrig history`, and the gate that it shares with `fsrig compare`."""

import json
import random
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli import bisect
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report import trends
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.model import Kernel

from tests.support.nights import alarms, created
from tests.support.reports import fail, small_study, steady
from tests.support.synthetic import environment, make_run, target

SAVED = Path(__file__).resolve().parents[1] / "data/runs"
USUAL = (1.0, 0.97, 1.02, 0.99, 1.03)


def study_of(**parts):
    return small_study(workload={"matrix": {"bs": [4096]}, **parts.pop("workload", {})}, **parts)


def disturbed(share):
    return lambda sample: sample.proof.update(others={"cpu": share, "cpu_by": "updatedb"})


class Nights:
    def __init__(self, folder, capsys):
        self.folder, self._capsys, self.paths = folder, capsys, []

    def add(self, xfs, then=None, study=None, host=None, **run):
        """XFS is at this level, and ext4 at 0.5."""
        night = len(self.paths)
        self.paths.append(self.folder / f"night{night:02}")
        run = {"hosts": {"alpha": host or environment()}, "rounds": 3, "created": created(night), **run}
        make_run(self.paths[-1], study or study_of(), steady(xfs, 0.5, then), **run)
        return self

    def usual(self, **run):
        for level in USUAL:
            self.add(level, **run)
        return self

    def gate(self, *options):
        code = main(["history", str(self.folder), "--fail-on-regression", *options])
        self.text = " ".join("".join(self._capsys.readouterr()).split())
        return code

    @property
    def json(self):
        return json.loads((self.folder / "history.json").read_text())

    @property
    def steps(self):
        return [(it["kind"], it["run"]) for it in reversed(self.json["steps"])]


@pytest.fixture
def nights(tmp_path, capsys, monkeypatch, request):
    if "page" not in request.node.name:
        # Drawing takes most of the time.
        monkeypatch.setattr(trends, "_draw", lambda *_: None)
    return Nights(tmp_path / "nightly", capsys)


def test_unchanged_nights_pass_from_the_second_on(nights):
    assert [nights.add(level).gate() for level in USUAL] == [125, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("level", "codes"), [(0.53, [1, 1, 1, 1]), (0.8, [0, 1, 1, 1]), (0.88, [0, 0, 1, 1])]
)
def test_a_regression_fails_every_night_until_it_is_gone(nights, level, codes):
    nights.usual()
    assert [nights.add(level * luck).gate() for luck in (1, 1.01, 0.99, 1.02)] == codes
    assert main(["compare", *map(str, nights.paths), "--fail-on-regression"]) == 1
    assert nights.add(1).gate() == 0
    assert main(["compare", *map(str, nights.paths), "--fail-on-regression"]) == 0
    assert nights.steps == [("worse", "night05"), ("recovered", "night09")]


def test_a_large_step_fails_the_second_night_and_a_partial_fix_goes_on_failing(nights):
    assert [nights.add(level).gate() for level in (1, 0.53, 0.8, 0.8, 0.8, 1)] == [125, 1, 1, 1, 1, 0]


def test_one_slow_night_is_no_step_and_a_lost_gain_is_one(nights):
    assert [nights.usual().add(0.85).gate(), "Unusual" in nights.text, nights.add(1).gate()] == [0, True, 0]
    for level in (1.5, 1.52, 1.49, 1, 1):
        nights.add(level)
    assert (nights.gate(), nights.steps) == (1, [("better", "night07"), ("worse", "night10")])


def test_a_step_is_dated_from_a_first_night_that_did_not_stand_out(nights):
    for level in (1, 1, 1, 1, 1, 0.953, 0.92, 0.92, 0.92):
        nights.add(level)
    assert (nights.gate(), nights.steps) == (1, [("worse", "night05")])


def test_accepting_is_remembered_and_changes_no_run(nights):
    nights.usual().add(0.5).add(0.5)
    before = {path: path.read_bytes() for path in nights.folder.glob("night*/**/*") if path.is_file()}
    assert [nights.gate(), nights.gate("--accept", "night05"), nights.gate()] == [1, 0, 0]
    assert before == {path: path.read_bytes() for path in nights.folder.glob("night*/**/*") if path.is_file()}
    assert main(["compare", *map(str, nights.paths), "--fail-on-regression"]) == 0
    assert main(["history", *map(str, nights.folder.iterdir()), "--fail-on-regression"]) == 0
    assert nights.add(0.25).gate() == 1
    (nights.folder / "accepted.json").write_text("[{")
    assert (nights.gate(), "accepted.json is damaged" in nights.text) == (125, True)


def test_disturbance_neither_raises_an_alarm_nor_hides_one(nights):
    nights.usual()
    assert [nights.add(0.6, disturbed(0.4)).gate() for _ in range(3)] == [125] * 3
    assert "updatedb" in nights.text
    assert [nights.add(1, disturbed(0.4)).gate(), nights.add(1).gate(), nights.steps] == [0, 0, []]
    # A tenth of the CPU cannot explain half the speed, and a busy night does not end the alarm.
    assert [nights.add(0.5, disturbed(0.1)).gate(), nights.add(0.3, disturbed(0.6)).gate()] == [1, 1]


def test_a_disturbed_first_night_does_not_stay_the_baseline(nights):
    assert [nights.add(0.5, disturbed(0.5)).add(1).gate(), nights.add(0.5).gate()] == [0, 1]


def test_a_result_that_the_load_does_not_reach_gathers_a_baseline(nights):
    for share in (0.5, 0.6, 0.75, 0.63, 0.6, 0.58, 0.44, 0.75, 0.68, 0.7, 0.72, 0.6):
        nights.add(1 + share / 1000, disturbed(share))
    assert [nights.add(0.8).gate() for _ in range(3)] == [0, 1, 1]


def test_busy_or_noisy_nights_do_not_blunt_the_gate(nights):
    def noisy(sample):
        sample.metrics["rate"] *= (0.8, 1, 1.25)[sample.round - 1]

    for level in USUAL:
        nights.add(level).add(level * 0.93, lambda sample: (noisy(sample), disturbed(0.3)(sample)))
    assert [nights.add(0.8, then).gate() for then in (None, noisy, None, None)] == [0, 0, 0, 1]
    assert nights.steps == [("worse", "night10")]


def test_a_point_that_stops_working_fails_until_it_works(nights):
    nights.usual()
    assert [nights.add(1, then).gate() for then in (fail, fail, None)] == [1, 1, 0]
    assert nights.add(1, lambda sample: fail(sample, "invalid")).gate() == 125


@pytest.mark.parametrize(
    ("unlike", "named"),
    [
        ({"study": study_of(workload={"run": "sleep 1"})}, "run"),
        (
            {"study": study_of(filesystems={"xfs": {"type": "xfs", "mount": "sync"}})},
            "the filesystem's recipe",
        ),
        ({"host": environment(hostname="other")}, "machine"),
        ({"host": environment(memory=2**36)}, "memory"),
        ({"host": environment({"socket0": target(kind="disk")})}, "target kind"),
    ],
)
def test_unlike_runs_are_not_joined(nights, unlike, named):
    assert nights.add(1).add(1).add(0.5, **unlike).gate() == 125
    assert f"differ in: {named}" in nights.text
    assert (nights.add(0.5, **unlike).gate(), nights.steps) == (0, [])


def test_a_kernel_that_leaves_a_little_less_memory_is_joined(nights):
    assert nights.add(1).add(0.5, host=environment(kernel="6.2.0", memory=2**37 - 2**27)).gate() == 1


def test_changing_the_study_does_not_end_an_alarm(nights):
    other = study_of(workload={"run": "sleep 1"})
    assert nights.add(1).add(0.5).add(1, study=other).add(1, study=other).gate() == 1
    assert nights.gate("--accept", str(nights.paths[-1])) == 0


@pytest.mark.parametrize("file", ["run.json", "hosts/alpha/samples.jsonl", None])
def test_a_damaged_or_unfinished_run_is_named_and_left_out(nights, file):
    nights.add(1).add(1).add(0.5, blocks=None if file else 4)
    if file:
        path = nights.paths[-1] / file
        path.write_bytes(path.read_bytes()[:-40])
    assert (nights.gate(), "night02 is left out" in nights.text) == (125, True)
    assert (nights.add(1).gate(), "night02: " in nights.text, nights.steps) == (0, True, [])


def test_points_that_an_earlier_fsrig_measured_otherwise_are_not_joined(nights, tmp_path):
    options = "{ioengine: filecreate, nrfiles: 100, filesize: 4k, openfiles: 1, runtime: 5}"
    typed = f"title: T\nfilesystems: [xfs]\nworkloads:\n  w: {{tool: fio, options: {options}}}\n"
    (tmp_path / "s.yml").write_text(typed)
    for night, written_as in enumerate((2, 2, 3)):
        run = {"rounds": 3, "format": written_as, "created": created(night)}
        make_run(nights.folder / str(night), load_study(tmp_path / "s.yml"), **run)
    assert (nights.gate(), "differ in: what an earlier fsrig measured" in nights.text) == (125, True)
    assert [len(it["values"]) for it in nights.json["results"]] == [2, 1]


def test_no_file_of_a_history_has_a_secret(nights):
    study = study_of(workload={"env": {"DB_PASSWORD": "correct-horse-9"}})
    for level, token in ((1, "first-token-1234"), (0.5, "second-token-5678")):
        nights.add(level, study=study, host=environment(cmdline=f"ro api_token={token} n={level}"))
    assert nights.gate() == 1
    files = [*nights.folder.glob("history.*"), *nights.folder.glob("history-steps/*")]
    written = nights.text + "".join(path.read_text() for path in files)
    assert (len(files), "correct-horse" in written, "-token-" in written) == (4, False, False)


def test_runs_go_by_their_time_and_a_copy_counts_once(nights):
    nights.add(0.5, created="2025-01-01T01:30:00+0000").add(1, created="2025-01-01T02:00:00+0100")
    shutil.copytree(nights.paths[1], nights.folder / "zz-copy")
    assert (nights.gate(), [it["name"] for it in nights.json["runs"]]) == (1, ["night01", "night00"])


def test_runs_of_every_format_open_and_other_studies_stay_apart(nights):
    main(["history", str(SAVED), "-o", str(nights.folder)])
    assert {it["name"] for it in nights.json["runs"]} == {it.name for it in SAVED.iterdir()}
    assert nights.json["results"] and not nights.steps


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--accept", "never"], "not exactly one"),
        (["--metric", "rat"], 'metric "rat"'),
        (["--spread", "3"], "not a spread"),
        (["--margin", "100%"], "not a margin"),
    ],
)
def test_a_mistake_is_neither_a_pass_nor_a_regression(nights, options, said):
    assert (nights.add(1).add(1).gate(*options), said in nights.text) == (125, True)


@pytest.fixture
def tree(tmp_path):
    git = ["git", "-C", str(tmp_path / "my linux"), "-c", "user.name=t", "-c", "user.email=t@example.org"]
    subprocess.run(["git", "init", "-q", git[2]], check=True)
    for tag in ("v6.8-rc1", "v6.8"):
        subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", tag], check=True)
        subprocess.run([*git, "tag", tag], check=True)
    return git[2], subprocess.check_output([*git, "rev-list", "--reverse", "HEAD"], text=True).split()


@pytest.mark.parametrize("is_built", [False, True])
def test_the_commands_beside_a_step_run_its_point_on_both_kernels(
    nights, tree, capsys, monkeypatch, is_built
):
    source, commits = tree
    for level, release, commit in zip((1, 0.5), ("6.8.0-rc1", "6.8.0"), commits, strict=True):
        study, host = small_study(), environment(kernel=release)
        if is_built:
            study.kernels = {"tip": Kernel(source=source, ref="HEAD", identity=commit)}
            host["kernels"] = {"tip": {"kernel": release}}
        nights.add(level, study=study, host=host)
    assert nights.gate("--tree", source) == 1
    assert "6.8.0-rc1 -> 6.8.0" in nights.text
    (step,) = nights.json["steps"]
    assert len(step["results"]) == 4

    given = dict(shlex.split(word)[0].split("=", 1) for word in shlex.split(step["confirm"]) if "=" in word)
    assert main(["plan", given["bench_study"], "--scale", given["bench_scale"], "--rounds", "4"]) == 0
    plan = " ".join(capsys.readouterr().out.split())
    assert "Kernels before, after" in plan and "1 point" in plan and "Samples 8 " in plan
    kernels = json.loads(Path(given["bench_study"]).read_text())["kernels"].values()
    assert [it["ref"] or it["release"] for it in kernels] == (commits if is_built else ["6.8.0-rc1", "6.8.0"])

    # All of `fsrig bisect` runs, up to its first boot.
    monkeypatch.chdir(nights.folder.parent)
    Path("inventory.yml").write_text("all: {hosts: {alpha: {}, beta: {}}}")
    monkeypatch.setattr(bisect, "_carry_out", lambda *_: 0)
    assert main(shlex.split(step["bisect"])[1:]) == 0, capsys.readouterr().err
    (record,) = (json.loads(path.read_text()) for path in Path("results").glob("*/bisect.json"))
    assert [record["old"], record["new"]] == commits


def test_a_kernel_from_the_roles_variables_is_built_again(nights, tree):
    source, commits = tree
    for level, commit in zip((1, 0.5), commits, strict=True):
        nights.add(level, host=environment(kernel=f"6.8.0-fsrig-{commit[:8]}"))
        settings = {
            "kernel_source": source,
            "kernel_ref": commit,
            "kernel_config": {"HZ": 100},
            "kernel_file": "",
        }
        Run.open(nights.paths[-1]).host("alpha").save_settings(settings)
    nights.gate()
    (step,) = nights.json["steps"]
    words = shlex.split(step["bisect"])
    kernels = json.loads(Path(words[2]).read_text())["kernels"].values()
    assert [(it["ref"], it["config"]) for it in kernels] == [(it, {"HZ": "100"}) for it in commits]
    assert [words[words.index(it) + 1] for it in ("--tree", "--good", "--bad")] == [source, *commits]


def test_the_page_has_a_trend_for_each_result_and_claim(nights):
    nights.add(1).add(0.4, host=environment(kernel="<b>6.2</b>")).gate()
    page = (nights.folder / "history.html").read_text()
    assert (page.count("<svg"), page.count("worse at night01"), "<b>" in page) == (3, 1, False)
    assert "contradicted at night01" in page and "night00: 100 op/s" in page


@pytest.mark.parametrize("skewed", [False, True])
def test_false_alarms_are_rare_and_steps_are_found(skewed):
    draw, spreads = random.Random(1), [0.03] * 20
    assert sum(any(alarms(draw, [1] * 60, spreads, skewed)) for _ in range(40)) <= 2
    for step, within in ((0.85, 3), (0.8, 2)):
        assert (
            sum(list(alarms(draw, [1] * 10 + [step] * within, spreads, skewed))[-1] for _ in range(40)) >= 36
        )


def test_a_slow_drift_is_found_and_a_noisy_result_hides_no_step():
    draw = random.Random(1)
    assert any(alarms(draw, [0.99**night for night in range(40)], [0.03] * 20))
    assert list(alarms(draw, [1] * 10 + [0.8] * 2, [0.01, 0.3]))[-1]
