"""fsrig bisect with the real git, search, studies and run folders. Only the host is made up."""

import json
import random
import re
import shutil
import subprocess

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.bisecting import trials
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.folder import HostFolder
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs import opening

from tests.support import resuming, synthetic
from tests.support.bisecting import make_history, state_of
from tests.support.native import ROOT
from tests.support.reports import fail

STUDY = """
filesystems: [xfs, ext4]
workloads:
  other: {tool: command, run: 'true'}
  w:
    tool: command
    run: 'true'
    matrix: {size: [1, 2, 3]}
    metrics: {rate: {pattern: '(\\d+)', unit: op/s, better: higher}}
claims:
  alike: {workload: w, metric: rate, where: {size: [2, 3]}, compare: {filesystem: [xfs, ext4]}, expect: same}
"""


class Bench:
    """Stands in for the playbook. From the commit `first` on, XFS changes by `factor` at size 2."""

    def __init__(self, folder, monkeypatch, capsys):
        self.folder, self.capsys, self.draw = folder, capsys, random.Random(1)
        self.commits = make_history(folder / "linux", 17)
        self.first, self.factor, self.broken, self.plays_left, self.taken = 6, 0.5, (), 1000, []
        self.second = None  # a commit from which all points change by the factor too
        (folder / "study.yml").write_text(STUDY)
        (folder / "lab").write_text("alpha\n")
        monkeypatch.chdir(folder)
        real, self.told = subprocess.run, []
        monkeypatch.setattr(trials.Trials, "notify", lambda _, *told: not self.told.append(told))
        monkeypatch.setattr(
            subprocess,
            "run",
            lambda argv, **how: self.play(argv) if str(trials.PLAYBOOK) in argv else real(argv, **how),
        )

    def play(self, argv):
        self.plays_left -= 1
        if self.plays_left < 0:
            return
        given = json.loads((self.folder / argv[-1][1:]).read_text())
        asked = {name.removeprefix("bench_"): it for name, it in given.items()}
        asked |= {name: asked[name]["__ansible_unsafe"] for name in ("study", "results")}
        run = opening.open_run(asked | {"cache_dir": self.folder / "cache", "mirror": ""}, ["alpha"])
        if not (run.path / "run.json").exists():
            opening.claim(run)
            HostFolder(run.path, "alpha").save_environment(synthetic.environment())
        resuming.carry_on(run, "alpha", self.measure)

    def measure(self, sample):
        number = [it[:12] for it in self.commits].index(sample.kernel_name)
        self.taken.append((number, sample.filesystem, sample.workload, sample.point.get("size")))
        is_hit = number >= self.first and (sample.filesystem, sample.point) == ("xfs", {"size": 2})
        sample.metrics = {"rate": 100 * self.draw.gauss(1, 0.005) * (self.factor if is_hit else 1)}
        sample.metrics["rate"] *= self.factor if self.second and number >= self.second else 1
        if number in self.broken:
            fail(sample, reason=f'Kernel "{sample.kernel_name}" does not build: {self.folder}\nerror: x')

    def bisect(self, *words, good="main~16", bad="main", code=0):
        subject = [] if {"--claim", "--metric"} & set(words) else ["--metric", "rate"]
        ends = ["--tree", "linux", "--good", good, "--bad", bad]
        status = main(["bisect", "study.yml", "-i", "lab", *subject, *ends, *words])
        said = self.capsys.readouterr()
        assert status == code, said
        return " ".join((said.out + said.err).split())

    def title(self, number):
        return f'{self.commits[number][:12]} ("Change {number}")'


@pytest.fixture
def bench(tmp_path, monkeypatch, capsys):
    return Bench(tmp_path, monkeypatch, capsys)


@pytest.mark.slow
def test_it_names_the_commit_and_measures_only_what_shows_it_also_when_resumed(bench):
    bench.broken, bench.plays_left, before = {8}, 8, state_of(bench.folder / "linux")
    assert "give the same `fsrig bisect` again" in bench.bisect(code=2)
    bench.plays_left = 1000
    said = bench.bisect()
    assert (
        f"comes with commit {bench.title(6)} Against its parent, rate in w at size=2 filesystem=xfs" in said
    )
    assert f"Fixes: {bench.title(6)}" in said and "The regression" in said
    assert f'{bench.title(8)}: skipped. Kernel "{bench.commits[8][:12]}" does not build. ' in said
    assert {it[1:] for it in bench.taken if it[0] not in (0, 16)} == {("xfs", "w", 2)}
    assert [it[:2] for it in bench.told] == [("failed", ""), ("finished", "found")]
    assert bench.taken.count((16, "xfs", "w", 2)) == 9 and "other" not in {it[2] for it in bench.taken}
    assert state_of(bench.folder / "linux") == before
    (text,) = bench.folder.glob("results/bisect-*/bisect.txt")
    assert max(len(line) for line in text.read_text().splitlines()) <= 72
    assert not re.search(rf"{bench.folder.name}|alpha|rack9|SN7741Q|/mnt/", "".join(text.read_text().split()))

    bench.plays_left = 0
    assert bench.bisect().endswith(said[said.index("The regression") :])
    assert "holds another bisection: margin was 0.05" in bench.bisect("--margin", "2%", code=2)


def test_a_bisection_that_format_2_began_goes_on_with_overwrites(bench):
    (bench.folder / "study.yml").write_text(
        "filesystems: [xfs]\nworkloads: {w: {tool: fio, options: {rw: write, size: 1m}}}\n"
    )
    bench.plays_left = 0

    def options_of_the_first_trial():
        assert "same `fsrig bisect` again" in bench.bisect("--metric", "iops", code=2)
        (path,) = bench.folder.glob("results/*/inputs/001-*-ends/study.json")
        return json.loads(path.read_text())["workloads"]["w"]["options"]

    assert "prewrite" not in options_of_the_first_trial()
    (path,) = bench.folder.glob("results/*/bisect.json")
    record = json.loads(path.read_text())
    del record["format"], record["study"]["filesystems"]["xfs"]["over"]
    path.write_text(json.dumps(record))
    assert options_of_the_first_trial()["prewrite"]


def test_an_improvement_is_found_with_the_good_end_last(bench):
    bench.factor, bench.first = 2, 16
    said = bench.bisect(good="main", bad="main~16")
    assert "The improvement" in said and f"with commit {bench.title(16)}" in said and "Fixes:" not in said


def test_a_claim_is_followed_by_its_ratio(bench):
    bench.first = 1
    said = bench.bisect("--claim", "alike")
    assert f"{bench.title(1)} Against its parent, rate of xfs over ext4 in w at size=2 goes from" in said
    assert {it[3] for it in bench.taken} == {2, 3}


def test_with_no_step_it_says_so(bench):
    bench.factor = 1
    assert "there is nothing to bisect" in bench.bisect(code=1)
    assert {it[0] for it in bench.taken} == {0, 16}


def test_skipped_commits_beside_the_change_stay_suspects(bench):
    bench.broken = {6}
    said = bench.bisect("--skip", "main~11", code=1)
    assert f"were skipped. {bench.title(7)} {bench.title(6)} {bench.title(5)} Across them" in said
    assert 5 not in {it[0] for it in bench.taken}


def test_two_steps_are_reported_as_two(bench):
    bench.second = 12
    said = bench.bisect("--only", "size=2;filesystem=xfs;workload=w", code=1)
    assert "comes in 2 steps" in said and "Fixes:" not in said
    assert all(f"- At {bench.title(number)}, rate in w" in said for number in (6, 12))


def test_a_bisection_that_the_last_release_began_keeps_its_boots(bench):
    """The release measured the ends and its first commit, as this file's Bench makes them up."""
    shutil.unpack_archive(ROOT / "tests/data/bisection-format-2.tar.xz", bench.folder)
    (record,) = bench.folder.glob("results/*/bisect.json")
    record.write_text(record.read_text().replace("/TREE", str(bench.folder / "linux")))
    before = state_of(record.parent / "runs")
    assert f"Fixes: {bench.title(6)}" in bench.bisect()
    assert not {it[0] for it in bench.taken} & {0, 8}
    assert all(path.lstat().st_mtime_ns == time for path, time in before.items() if path.name != "runs")


def test_an_end_that_does_not_boot_is_the_result(bench):
    bench.broken = {16}
    assert "Nothing could be compared" in bench.bisect(code=1)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--good", "main"], "the same commit"),
        (["--good", "v9"], 'no branch, tag or commit "v9"'),
        (["--claim", "alik"], 'Did you mean "alike"'),
        (["--scale", "smoke"], "too short"),
        (["--skip", "main"], "names one of the ends"),
        (["--kernel", "mine"], "this study has none"),
        (["-i", "a,b"], "Choose one of a, b with --limit"),
        (["-o", "linux"], "holds files but no bisection"),
    ],
)
def test_bad_input_stops_before_any_boot(bench, words, cause):
    assert cause in bench.bisect(*words, code=2)
    assert not bench.taken
