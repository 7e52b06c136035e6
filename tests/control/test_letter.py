"""report.txt, and the verdicts on the terminal."""

import math
import random
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report import listings
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.letter import letter
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.rendering import render
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.summary import Summary
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study
from scipy import stats

from tests.support.reports import fail, small_study, steady
from tests.support.synthetic import environment, make_run, target

SAVED = Path(__file__).resolve().parents[1] / "data/runs/format-1-pmem-fio"
LOOP = {"alpha": environment({"scratch": target(kind="loop")})}


def summary(path, study=None, measure=None, **run):
    make_run(path, study or small_study(), measure or steady(), **run)
    return Summary(Run.open(path).measured())


def terminal(found):
    return render("verdicts.txt.j2", summary=found, brief=True).strip()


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
            "On loop storage, 1 of 5 claims holds, 1 is contradicted, 1 is inconclusive and 2 cannot",
            'Contradicted: "XFS is slower".',
            *(" right", " wrong", " open", " big1, big2"),
        ]
        positions = [plain.index(part) for part in order]
        assert positions == sorted(positions)
        assert plain.count("It needs 64 cores") == 1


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
    psync, libpmem = letter(Summary(run)).split("\nlibpmem: bandwidth (MiB/s)")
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
        "a",
    ]
    assert row(psync, "randwrite", "4k", "1")[-1] != "a"
    for part in (
        'a Flagged "mixed-pages"',
        "* Emulated storage",
        "mkfs.xfs -f -i size=2048",
        "ioengine=libpmem",
    ):
        assert part in libpmem


def test_the_published_figure_stands_beside_ours(tmp_path):
    source = {"title": "T", "url": "https://example.org/t", "doi": "https://doi.org/10.1000/182"}
    text = letter(summary(tmp_path, small_study({"published": "2 against 1 op/s"}, source=source)))
    assert "  Published: 2 against 1 op/s\n  Ours:      130 op/s for xfs against 100 op/s for ext4" in text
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
    assert row(text, "4k", "1") == ["4k", "1", "100", "timeout"]
    assert row(text, "4k", "2")[2:4] + row(text, "4k", "2")[-1:] == ["100", "130", "a"]
    assert "a Has values in only 5 rounds." in text


def test_three_filesystems_are_ranked_in_the_text_and_on_the_terminal(tmp_path):
    filesystems = {name: {"type": name} for name in ("ext4", "xfs", "btrfs")}
    study = small_study({"compare": {"filesystem": ["xfs", None]}, "each": []}, filesystems=filesystems)
    found = summary(tmp_path, study)
    assert "1. xfs, 2-3. ext4, 2-3. btrfs" in terminal(found)
    text = letter(found)
    value, unit, change = row(text, "2-3", "btrfs")[2:5]
    assert (value, unit, round(float(change[:-1]))) == ("100", "op/s", round(100 / 1.3 - 100))
    assert re.findall(r"from (\w+) to xfs", " ".join(text.split())) == ["ext4", "btrfs"]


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
    text = letter(summary(tmp_path / "run", study, measure))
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
