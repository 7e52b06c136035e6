"""Kernels as an axis: what a study may say, the order and reboots, the intervals and the report."""

import itertools
import json
import random
from collections import Counter

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.boot.kernel import Request
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.analysis import machine
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan import costs, order, planner
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs import host_plan, kernels
from ansible_collections.fsrig.testbed.plugins.plugin_utils.stats import intervals
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.axes import REBOOT_SECONDS

from tests.support import resuming, synthetic
from tests.support.native import rows
from tests.support.reports import report_again, reported, small_study, steady
from tests.support.studies import PaperRun, load, target

STUDY = """
filesystems: [xfs, ext4]
kernels:
  stock:
  bare: {args: mitigations=off}
workloads:
  w: {tool: command, run: 'true', estimate: 10s}
  alone: {tool: command, run: 'true', estimate: 10s, block: own}
claims:
  c: {workload: w, metric: elapsed, each: filesystem, compare: {kernel: [bare, stock]}, expect: better}
"""
TWO = {"stock": {}, "mine": {"args": "nosmt"}}
FASTER = {"compare": {"kernel": ["mine", "stock"]}, "each": ["filesystem"]}


def with_kernel(kernel):
    return STUDY.replace("{args: mitigations=off}", kernel)


def boots(blocks):
    return [name for name, _ in itertools.groupby(block.kernel_name for block in blocks)]


def test_a_kernel_is_read_as_people_type_it(tmp_path):
    (tmp_path / "fix.patch").write_bytes(b"\xef\xbb\xbf--- a/x\r\n+++ b/x\r\n")
    config = "{CONFIG_XFS_DEBUG: n, KASAN: no, LOCKDEP: on, XFS_FS: M, HZ: 1000, X: 0x10, LOCALVERSION: -me}"
    typed = f"{{source: ../linux, ref: 6.10, patches: fix.patch, config: {config}, args: [nosmt, a=1]}}"
    kernel = load(tmp_path, with_kernel(typed)).kernels["bare"]
    assert (kernel.source, kernel.ref, kernel.args) == (str(tmp_path.parent / "linux"), "6.10", "nosmt a=1")
    assert kernel.patches == [("fix.patch", "--- a/x\n+++ b/x\n")]
    switches = {"XFS_DEBUG": "n", "KASAN": "n", "LOCKDEP": "y", "XFS_FS": "m"}
    assert kernel.config == {**switches, "HZ": "1000", "X": "0x10", "LOCALVERSION": '"-me"'}


@pytest.mark.parametrize(
    ("kernel", "cause"),
    [
        ("{source: a, package: b}", "package and source each name a kernel"),
        ("{config: {XFS_DEBUG: n}}", "no `source` to build"),
        ("{sorce: a}", 'Did you mean "source"'),
        ("{source: 'https://example.org/linux.git'}", "For git, add a `ref`"),
        ("{source: a, patches: lost.patch}", "lost.patch cannot be read"),
        ("{source: a, config: {A: y, CONFIG_A: n}}", "given once"),
        ("{args_remove: memmap}", "args_remove names memmap"),
        ("""{args: 'a="b'}""", "quote that is not closed"),
    ],
)
def test_a_typo_is_named_with_its_line(tmp_path, kernel, cause):
    with pytest.raises(FsrigError, match=rf"study.yml:5: kernels.bare.*{cause}"):
        load(tmp_path, with_kernel(kernel))


def test_bench_only_chooses_kernels(tmp_path):
    text = with_kernel("{args: nosmt, optional: true}")
    assert list(load(tmp_path, text).kernels) == ["stock"]
    assert list(load(tmp_path, text, only="kernels=BARE").kernels) == ["bare"]
    with pytest.raises(FsrigError, match="not a kernel of this study"):
        load(tmp_path, text, only="kernel=mine")


@pytest.mark.parametrize("seed", range(4))
def test_two_kernels_take_turns_with_one_reboot_a_round_on_any_number_of_targets(tmp_path, seed):
    run = PaperRun(load(tmp_path, STUDY), {"one": target(), "two": target()}, seed=seed).finish()
    assert len(boots(run.blocks)) == 7
    assert run.plan["reboots"] == 7 - (run.blocks[0].kernel_name == "stock")
    rounds = [list(blocks) for _, blocks in itertools.groupby(run.blocks, key=lambda block: block.round)]
    assert Counter(blocks[0].kernel_name for blocks in rounds) == {"stock": 3, "bare": 3}
    assert {len({block.slot for block in blocks}) for blocks in rounds} == {2 * 2 * 2 * 2}


@pytest.mark.parametrize(("count", "rounds", "reboots"), [(3, 6, 14), (4, 4, 14)])
def test_more_kernels_stand_in_each_place_equally_often(count, rounds, reboots):
    study = small_study(kernels={f"k{number}": {"args": f"k={number}"} for number in range(count)})
    turns = [order.turns(study.axes[1], 1, number) for number in range(1, rounds + 1)]
    assert set(Counter(place for turn in turns for place in enumerate(turn)).values()) == {rounds // count}
    assert len(list(itertools.groupby(itertools.chain(*turns)))) == reboots


def test_the_estimate_counts_the_reboots(tmp_path):
    both, one = (PaperRun(load(tmp_path, STUDY, only=only)).plan for only in (None, "kernel=bare"))
    measuring = one["seconds"] - costs.RUN_SECONDS - REBOOT_SECONDS
    rebooting = both["reboots"] * REBOOT_SECONDS
    assert both["seconds"] == pytest.approx(costs.RUN_SECONDS + 2 * measuring + rebooting)


def test_a_budget_holds_where_reboots_take_longer_than_planned(tmp_path):
    run = PaperRun(load(tmp_path, STUDY), budget=3600.0)
    noise = random.Random(1)
    run.value = lambda *_: noise.lognormvariate(0, 0.3)
    while block := planner.next_block(run.schedule):
        reboot = 400 * (boots(run.blocks)[-1:] != [block.kernel_name])
        run.setup = 3 + reboot
        run.step().boot_seconds = reboot
    assert 2800 < run.now < 3600
    assert set(Counter(block.round for block in run.blocks).values()) == {8}


@pytest.mark.parametrize("rounds", [3, 6, 24])
def test_a_boot_that_serves_two_rounds_keeps_wrong_verdicts_under_five_percent(rounds):
    """The worst case: nothing varies but the boots."""
    draw, wrong, trials = random.Random(rounds), Counter(), 4000
    for _ in range(trials):
        luck = [draw.gauss() for _ in range(rounds + 1)]
        logs = [(luck[n] - luck[n + 1]) * (-1) ** n for n in range(rounds)]
        for linked in (False, True):
            low, high = intervals.of_rounds(logs, linked=linked).interval(0.95)
            wrong[linked] += (not low < 1 < high) / 2 / trials
    print(rounds, wrong)
    assert wrong[True] < 0.05 < wrong[False]


def faster_on_xfs(sample):
    if (sample.kernel_name, sample.filesystem) == ("mine", "xfs"):
        sample.metrics["rate"] *= 1.5


def test_a_claim_compares_kernels_and_the_files_tell_them_apart(tmp_path):
    booted = {name: {"kernel": f"6.1-{name}", "cmdline": f"ro {name}"} for name in TWO}
    hosts = {"alpha": synthetic.environment(kernels=booted)}
    figure = {"title": "By kernel", "workload": "w", "metrics": ["rate"], "x": "kernel"}
    study = small_study(FASTER, kernels=TWO, figures=[figure])
    (claim,) = reported(tmp_path, study, steady(then=faster_on_xfs), hosts=hosts)
    found = {it["where"]["filesystem"]: (round(it["ratio"], 6), it["verdict"]) for it in claim["groups"]}
    assert found == {"xfs": (1.5, "holds"), "ext4": (1, "contradicted")}
    assert Counter(row["kernel_name"] for row in rows(tmp_path)) == {"stock": 144, "mine": 144}
    text = " ".join((tmp_path / "report.txt").read_text().split())
    assert all(
        line in text for line in ("mine: 6.1-mine", "filesystem bs threads stock mine change", "+50.0%")
    )
    assert "several kernels" not in text
    assert list(tmp_path.glob("charts/*by-kernel.pdf"))


def test_a_kernel_that_was_given_up_is_a_result_and_is_taken_again_on_resuming(tmp_path):
    study, path = small_study(FASTER, kernels=TWO), tmp_path / "run"
    hosts = {"alpha": synthetic.environment(kernels={name: {} for name in TWO})}
    run = synthetic.make_run(path, study, hosts=hosts, blocks=0)
    host = run.host("alpha")
    while block := planner.next_block(host.schedule()):
        if block.kernel_name == "mine":
            kernels.give_up(host, block, 'Kernel "mine" did not boot.\nKernel panic')
        else:
            assert host_plan.job_for(run, host, block, 5)["failures"] == 0
            block.outcome, block.mounted = "done", {"path": "/mnt"}
            taken = [
                resuming.as_sample(block, task, status="ok", metrics={"rate": 1}) for task in block.tasks
            ]
            host.add_samples(taken)
            host.save_block(block)
    host.save_plan(host.plan, finished=True)
    assert report_again(path)[0]["verdict"] == "inconclusive"
    assert '! Kernel "mine" did not boot.\n' in (path / "report.txt").read_text()

    resuming.carry_on(resuming.reopen(path, study, ["alpha"]), "alpha", steady(then=faster_on_xfs))
    assert [group["rounds"] for group in report_again(path)[0]["groups"]] == [6, 6]


def test_a_run_that_stopped_in_its_first_reboot_resumes_on_that_kernel(tmp_path):
    study, hosts = small_study(kernels=TWO), {"alpha": synthetic.environment()}
    host = synthetic.make_run(tmp_path, study, hosts=hosts, blocks=0).host("alpha")
    asked = [kernels.bootable(it) for it in study.kernels.values()]
    facts = synthetic.environment(cmdline=f"ro nosmt {Request.of({'args': 'nosmt'}).marks[0]}")
    assert kernels.may_stay(host, asked, facts)
    assert not kernels.may_stay(host, asked, facts | {"cmdline": "ro fsrig.kernel=another"})
    assert not kernels.may_stay(host, asked, facts | {"memory": facts["memory"] // 2})
    assert not kernels.may_stay(host, asked, facts | {"cpu": {"cpus": [{"cpu": 0}]}})


def test_a_name_stands_for_one_kernel_throughout(tmp_path):
    hosts = {"alpha": synthetic.environment(kernels={name: {} for name in TWO})}
    run = synthetic.make_run(tmp_path, small_study(kernels=TWO), hosts=hosts, blocks=0)
    host, facts = run.host("alpha"), synthetic.environment()
    block = planner.next_block(host.schedule())
    for boot in ("one", "two"):
        kernels.note_boot(run, host, block, facts | {"boot_id": boot})
    saved = json.loads((host.path / "environment.json").read_text())["kernels"][block.kernel_name]
    assert (saved["boots"], saved["kernel"]) == (2, facts["kernel"])
    with pytest.raises(FsrigError, match=f"kernel was {facts['kernel']} and is now 7.0"):
        kernels.note_boot(run, host, block, facts | {"kernel": "7.0"})
    facts["cpu"]["cpus"] = [{"cpu": 0}]
    assert kernels.lacking_cpus(run, host, facts) == [1]


def test_a_mix_of_kexec_and_firmware_boots_is_recorded_and_said(tmp_path):
    hosts = {"alpha": synthetic.environment(kernels={name: {} for name in TWO})}
    run = synthetic.make_run(tmp_path, small_study(kernels=TWO), hosts=hosts, blocks=0)
    host, facts = run.host("alpha"), synthetic.environment(kexec=True)
    block = planner.next_block(host.schedule())
    kernels.note_boot(run, host, block, facts)
    assert machine.host_facts(host.environment)[f"booted by ({block.kernel_name})"] == "kexec"
    assert not machine.mixed_boots(host.environment)
    kernels.note_boot(run, host, block, facts | {"kexec": False, "cmdline": "BOOT_IMAGE=(hd0,gpt2)/vmlinuz"})
    assert f"kexec: 1 of 2 for {block.kernel_name}." in machine.mixed_boots(host.environment)


def test_a_bisection_plans_in_its_last_boot_unless_that_would_change_the_plan(tmp_path):
    host = synthetic.make_run(tmp_path, small_study(kernels=TWO), blocks=0).host("alpha")
    facts = synthetic.environment()
    known = {"boot_id": facts["boot_id"], "cpus": facts["cpu"]["cpus"], "memory": facts["memory"]}
    assert kernels.may_stay(host, [], facts, known)
    assert not kernels.may_stay(host, [], facts | {"boot_id": "of a commit that stopped its run"}, known)
    assert not kernels.may_stay(host, [], facts | {"memory": facts["memory"] // 2}, known)
