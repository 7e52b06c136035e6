"""report.txt, and the verdicts on the terminal."""

import math
import random
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report import listings, ratio_map
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.letter import details, letter
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.ratio_map import AHEAD, BEHIND, pairs_of
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.rendering import render
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.summary import Summary
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts.sentences import comparison
from scipy import stats

from tests.support.counters import phase
from tests.support.reports import fail, small_study, steady
from tests.support.synthetic import environment, make_run, target

SAVED = Path(__file__).resolve().parents[1] / "data/runs/format-1-pmem-fio"
LOOP = {"alpha": environment({"scratch": target(kind="loop")})}


def summary(path, study=None, measure=None, **run):
    make_run(path, study or small_study(), measure or steady(), **run)
    return Summary(Run.open(path).measured())


def terminal(found):
    return render("verdicts.txt.j2", summary=found, command="").strip()


def row(text, *labels):
    return next(line.split() for line in text.splitlines() if tuple(line.split()[: len(labels)]) == labels)


def test_decided_claims_come_first_and_untested_ones_share_a_line(tmp_path):
    study = small_study()
    (claim,) = study.claims.values()
    big, far = claim.needs.model_copy(update={"cores": 64}), claim.expect.model_copy(update={"kind": "worse"})
    study.claims = {
        "big1": claim.model_copy(update={"needs": big}),
        "open": claim.model_copy(update={"margin": 0.3}),
        "wrong": claim.model_copy(update={"expect": far, "says": "XFS is slower."}),
        "big2": claim.model_copy(update={"needs": big}),
        "right": claim,
    }
    found = summary(tmp_path, study, hosts=LOOP)
    for text in (terminal(found), letter(found)):
        plain = " ".join(text.split())
        order = [
            "1 of 5 claims holds, 1 is contradicted, 1 is inconclusive and 2 cannot",
            "Loop storage",
            *("right", "wrong", "open", "big1, big2"),
        ]
        positions = [plain.index(part) for part in order]
        assert positions == sorted(positions)
        assert plain.count("The claim needs 64 cores") == 1
    assert found.outcome.startswith("On loop storage, 1 of 5")
    assert found.outcome.endswith('Contradicted: "XFS is slower".')


def test_one_claim_takes_under_15_lines_of_a_terminal_however_it_is_flagged(tmp_path):
    def measure(sample):
        sample.metrics["rate"] = draw.lognormvariate(5, 0.1)
        sample.flags = dict.fromkeys(("cached", "drifting", "disturbed"), "A long sentence about it. " * 5)

    draw = random.Random(1)
    claim = {"says": "Reflink costs my job nothing.", "each": [], "expect": {"kind": "no-worse"}}
    text = terminal(summary(tmp_path, small_study(claim, {"matrix": {}}), measure, hosts=LOOP))
    assert len(text.splitlines()) < 15
    assert all(word in text for word in ("op/s", "cached", "drifting", "disturbed", "Loop storage"))


def test_a_real_runs_table_agrees_with_scipy_and_names_its_flags_and_job():
    run = Run.open(SAVED).measured()
    psync, libpmem = letter(Summary(run)).split("\nlibpmem, 3 rounds")
    point = {"rw": "randwrite", "bs": 4096, "numjobs": 1}
    own = [it for it in run.hosts[0].samples if (it.workload, it.point) == ("libpmem", point)]
    ext4, xfs = (
        [math.log(it.metrics["bandwidth"] / 2**20) for it in own if it.filesystem == name]
        for name in ("ext4", "xfs")
    )
    before, after = (math.exp(sum(logs) / 3) for logs in (ext4, xfs))
    ratios = after / before, *map(math.exp, stats.ttest_rel(xfs, ext4).confidence_interval())
    change, low, high = (f"{ratio - 1:+.1%}" for ratio in ratios)
    assert row(libpmem, "randwrite", "4k", "1")[3:] == [
        f"{before:.3g}",
        f"{after:.3g}",
        change,
        low,
        "to",
        high,
        "[a]",
    ]
    assert row(psync, "randwrite", "4k", "1")[-1] != "[a]"
    assert '[a] Flagged "mixed-pages"' in libpmem
    assert "! Emulated storage" in psync
    assert all(part in details(Summary(run)) for part in ("mkfs.xfs -f -i size=2048", "ioengine=libpmem"))


def test_the_published_figure_stands_beside_ours(tmp_path):
    source = {"title": "T", "url": "https://example.org/t", "doi": "https://doi.org/10.1000/182"}
    text = letter(summary(tmp_path, small_study({"published": "2 against 1 op/s"}, source=source)))
    assert "  Published: 2 against 1 op/s\n  Measured:  130 op/s for xfs against 100 op/s for ext4" in text
    assert "<https://example.org/t>\n<https://doi.org/10.1000/182>\n" in text


@pytest.mark.parametrize(
    ("key", "said"), [("url: javascript:alert(1)", "web address"), ("doi: 182", "not a DOI")]
)
def test_a_source_links_only_to_the_web(tmp_path, key, said):
    study = f"source:\n  title: T\n  {key}\nfilesystems: [xfs]\nworkloads: {{w: {{tool: mkfs}}}}"
    (tmp_path / "s.yml").write_text(study)
    with pytest.raises(FsrigError, match=f"s.yml:3: source.*{said}"):
        load_study(tmp_path / "s.yml", "quick")


def test_a_gap_is_named_and_a_change_rests_on_the_rounds_that_both_sides_have(tmp_path):
    def spoil(sample):
        if sample.point == {"bs": 4096, "threads": 1} and sample.filesystem == "xfs":
            fail(sample, "timeout")
        elif sample.point == {"bs": 4096, "threads": 2} and sample.round == 1:
            fail(sample) if sample.filesystem == "xfs" else sample.metrics.update(rate=1e6)

    text = letter(summary(tmp_path, measure=steady(then=spoil)))
    assert row(text, "4k", "1") == ["4k", "1", "100", "timeout", "6"]
    assert row(text, "4k", "2")[2:4] + row(text, "4k", "2")[-1:] == ["100", "130", "5"]
    assert "n = 5 to 6 rounds" in text


def test_three_filesystems_are_ranked_in_the_text_and_on_the_terminal(tmp_path):
    filesystems = {name: {"type": name} for name in ("ext4", "xfs", "btrfs")}
    study = small_study({"compare": {"filesystem": ["xfs", None]}, "each": []}, filesystems=filesystems)
    found = summary(tmp_path, study)
    assert "1. xfs, 2-3. ext4, 2-3. btrfs" in terminal(found)
    text = letter(found)
    assert "1. xfs, 2-3. ext4, 2-3. btrfs" in " ".join(text.split())
    assert row(text, "bs", "threads")[2:] == ["ext4", "btrfs", "xfs"]
    assert row(text, "vs", "ext4")[2:] == row(text, "vs", "btrfs")[2:] == ["+29.9%"]


def test_one_claim_on_one_workload_fits_50_lines_with_each_caveat_once(tmp_path):
    def measure(sample):
        is_slow = sample.filesystem == "ext4"
        sample.metrics["rate"] = noise.lognormvariate(4.3 if is_slow else 5, 0.05)
        more = {"written_bytes": 35, "write_time": 6, "busy_time": 4} if is_slow else {}
        sample.phases = [phase(1000 * sample.metrics["rate"], **more)]
        sample.flags = {"cached": "The reads came from the page cache, and not from the device."}

    noise = random.Random(1)
    study = small_study({"each": []}, {"matrix": {}}, question="Is XFS faster than ext4 on my job?")
    text = letter(summary(tmp_path, study, measure, hosts=LOOP))
    assert len(text.splitlines()) <= 50
    assert "Why ext4 may be slower" in text
    plain = " ".join(text.lower().split())
    assert [plain.count(it) for it in ("loop storage", "cached", "page cache", "[a]")] == [1, 1, 1, 3]
    assert not re.search("/dev/|/mnt/|/tmp/", text)


@pytest.mark.parametrize("compare", [None, [None, "none"], ["lzo", "none"]])
def test_four_filesystems_share_one_table_that_agrees_with_the_ratio_map(tmp_path, compare):
    sizes = {"none": 100, "lzo": 60, "zstd1": 45, "zstd3": 41}
    metrics = {
        "space_used": {"unit": "B", "better": "lower", "mechanism": True},
        "mine": {"unit": "files", "pattern": "(.+)"},
    }
    claim = {"metric": "space_used", "each": [], "compare": {"filesystem": compare or [None, "none"]}}
    study = small_study(
        claim,
        {"matrix": {}, "metrics": metrics},
        filesystems={name: {"type": "btrfs"} for name in sizes},
        **({} if compare else {"claims": {}}),
    )
    found = summary(
        tmp_path, study, lambda it: it.metrics.update(dict.fromkeys(metrics, sizes[it.filesystem]))
    )
    text = letter(found)
    assert row(text, "none") == list(sizes)
    assert row(text, "vs", "none")[2:] == ["-40.0%", "-55.0%", "-59.0%"]
    assert "mine (files)" in text
    pairs = pairs_of(found.places[0])
    assert [(one.name, other.name) for one, other in pairs] == [(it, "none") for it in list(sizes)[1:]]
    (sheet,) = ratio_map.draw(found.places[0], pairs[-1]).sheets
    cells = sheet["marks"][0]["data"][0]["values"]
    assert {cell["text"] for cell in cells} == {"0.41"}
    # Less space is better. The study's own metric has no better direction, so it favours neither side.
    assert [cell["fill"] in AHEAD for cell in cells] == [True] * bool(compare) + [False]
    assert not any(cell["fill"] in BEHIND for cell in cells)


def test_hosts_share_a_table_and_the_setup_names_only_what_differs(tmp_path):
    hosts = {"alpha": environment(), "beta": environment(kernel="6.6.0")}
    text = letter(summary(tmp_path, small_study({"each": []}, {"matrix": {}}), hosts=hosts))
    assert [row(text, name, "/")[3:6] for name in hosts] == [["100", "130", "+29.9%"]] * 2
    assert "Kernel:      alpha: 6.1.0-test\n             beta: 6.6.0\n" in text
    assert text.count("Synthetic") == 1


@pytest.mark.parametrize(
    ("metric", "ratio", "ends", "said"),
    [
        ("space_used", 0.41, (0.39, 0.43), "a used 59% less space than b (95% interval 57 to 61%)"),
        ("elapsed", 2.9, (2.8, 3.1), "a took 2.9 times as long as b (95% interval 2.8 to 3.1)"),
        ("iops", 1.3, (1.296, 1.304), "a had 30.0% higher iops than b (95% interval 29.6 to 30.4%)"),
        ("iops", 0.99, (0.96, 1.02), "a had 1.0% lower iops than b (95% interval 4.0% lower to 2.0% higher)"),
        ("extents", 1, (1, 1), "a had the same extents as b (in every round)"),
        ("extents", math.inf, (math.inf, math.inf), "extents was zero for b, and above zero for a"),
    ],
)
def test_a_comparison_reads_as_an_engineer_would_say_it(metric, ratio, ends, said):
    assert comparison(metric, "ab", ratio, ends) == said


def test_git_carries_it_unchanged_through_a_commit_and_a_mail(tmp_path):
    def measure(sample):
        sample.files = {
            "/tmp/job": f"# {'a remark ' * 20}\n[job] \n\n\n\tfilename={'f:' * 60}\n---\nFrom here\n"
        }
        sample.commands[0]["argv"] = ["bash", "-c", f"#!/bin/sh\n---\ndiff -u a b {'x' * 90}\n-- \n"]
        sample.metrics["rate"] = 1e9 if sample.filesystem.startswith("x") else 1e-3

    names = {it * 90: {"type": "xfs"} for it in "xy"}
    claim = {"compare": {"filesystem": list(names)}, "each": [], "says": "--- a/claim"}
    workload = {"matrix": {"mode": ["m" * 80, "n"]}}
    study = small_study(claim, workload, title="# 1", question="--- a/b", filesystems=names)
    found = summary(tmp_path / "run", study, measure)
    text = f"{letter(found)}\n{details(found)}"
    assert max(map(len, text.splitlines())) <= 72
    (tmp_path / "message").write_text(f"Subject\n\nBefore.\n\n{text}")
    script = """git init -q repo; cd repo; git config user.name A; git config user.email a@example.org
        git commit -q --allow-empty -m base; echo x > x; git add x
        git commit -q --cleanup=strip -F ../message
        git format-patch -1 --stdout > ../mail; git reset -q --hard HEAD^; git am -q ../mail
        git log -1 --format=%b"""
    mailed = subprocess.run(["bash", "-ec", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert mailed.stdout == f"Before.\n\n{text}\n"


def test_a_shell_reads_a_folded_command_as_it_ran():
    draw = random.Random(1)
    alphabets = ["ab/=", "ab /", "a'\"$\\ ;#", "abcdefgh '\n"]
    commands = [
        ["".join(draw.choices(draw.choice(alphabets), k=draw.choice([3, 30, 150]))) for _ in range(4)]
        for _ in range(100)
    ]
    text = listings.shell([shlex.join(["printf", "%s\\0", *words]) for words in commands])
    assert max(map(len, text.splitlines())) <= 72
    script = re.sub("(?m)^    ", "", text)
    printed = subprocess.run(["bash"], input=script, capture_output=True, text=True, check=True).stdout
    assert printed.split("\0")[:-1] == [word for words in commands for word in words]
