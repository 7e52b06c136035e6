"""report.html in headless Chromium, and the commands that it offers in a real shell."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.model import Block, Sample
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.build import write_report
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.shell import script, scripts
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.axes import Variant
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study
from playwright.sync_api import sync_playwright

from tests.support.reports import fail, reported, small_study, steady
from tests.support.synthetic import environment, plausible, target

MARKUP = "</script></title><b id=mark>\"'&amp;{{ 7*7 }}<!--"


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "Chromium is not on PATH. Run `make setup`, or set CHROMIUM."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens a file offline. Any message, error or request for another file fails the test."""
    context, complaints = browser.new_context(offline=True), []

    def opened(path):
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda request: request.url == path.as_uri() or complaints.append(request.url))
        page.goto(path.as_uri())
        return page

    yield opened
    context.close()
    assert complaints == []


@pytest.mark.slow
def test_the_page_opens_offline_on_its_verdicts_and_gives_each_samples_commands(tmp_path, visit):
    study = load_study("pmem-fio", "quick")
    reported(tmp_path / "run", study, plausible(study), rounds=3)
    page = visit(Path(shutil.copy(tmp_path / "run/report.html", tmp_path)))
    assert page.locator("tr.claim").count() == len(study.claims)
    assert page.locator("tr.claim").first.bounding_box()["y"] < page.viewport_size["height"] - 100
    # The article's four, and one for the workload on mechanism.
    assert page.locator("#figures figure").count() == 5
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    for link in page.locator("nav a").all():
        assert page.locator(link.get_attribute("href")).count() == 1

    page.click("#more")
    assert page.locator("#list details").count() == 50
    page.fill("#filter", "xfs libpmem randwrite bs=256")
    page.locator("#list summary").first.click()
    commands = page.inner_text("pre.script")
    assert "mkfs.xfs " in commands
    assert "bs=256\n" in commands
    page.get_by_text("Copy the commands").click()
    assert page.evaluate("getSelection().toString()").strip() == commands


@pytest.mark.slow
def test_markup_stays_text(tmp_path, visit):
    def noisy(sample):
        sample.flags[MARKUP] = sample.proof[MARKUP] = sample.files[MARKUP] = MARKUP
        sample.monitors = {"perf": {"event": MARKUP, "symbols": {MARKUP: 5}}}
        if sample.round == 1:
            fail(sample, reason=MARKUP)

    study = small_study(
        {"says": MARKUP, "published": MARKUP, "each": ["mode"]},
        {"matrix": {"mode": [MARKUP, "b"]}, "metrics": {"rate": {"unit": MARKUP, "better": "higher"}}},
        title=MARKUP,
        question=MARKUP,
        guesses=[MARKUP],
        source={"title": MARKUP, "hardware": {MARKUP: MARKUP}},
        figures=[{"title": MARKUP, "workload": "w", "metrics": ["rate"], "x": "mode"}],
    )
    hosts = {MARKUP: environment({"t": target(model=MARKUP)}, kernel=MARKUP)}
    reported(tmp_path, study, steady(then=noisy), hosts=hosts)
    page = visit(tmp_path / "report.html")
    page.locator("#list summary").first.click()
    assert MARKUP in page.inner_text("#list pre")
    assert page.title() == page.inner_text("h1") == page.inner_text(".cause") == MARKUP
    assert page.locator("#mark").count() == 0
    chart = visit(next(tmp_path.glob("charts/01*")))
    assert chart.locator("svg").get_attribute("aria-label") == MARKUP
    assert MARKUP in chart.locator("title").first.text_content()
    assert chart.locator("#mark, parsererror").count() == 0


def test_three_filesystems_are_ranked(tmp_path, visit):
    speeds = {"ext4": 1, "xfs": 2, "btrfs": 3}
    study = small_study(filesystems={name: {"type": name} for name in speeds})
    reported(tmp_path, study, steady(then=lambda it: it.metrics.update(rate=speeds[it.filesystem])), rounds=3)
    rows = visit(tmp_path / "report.html").locator("#ranking tr:has(td)").all_inner_texts()
    assert [row.split()[:3] for row in rows] == [["1", "btrfs", "3"], ["2", "xfs", "2"], ["3", "ext4", "1"]]


def paste(commands, files=None, mounted=None, **variables):
    sample = Sample(
        "s", "b", "t", 1, 1, Variant(filesystem="xfs"), "w", {}, "ok", commands=commands, files=files or {}
    )
    text = script(Block("b", "b", "t", 1, 1, Variant(filesystem="xfs"), [], mounted=mounted or {}), sample)
    env = {"PATH": os.environ["PATH"], **variables}
    return subprocess.run(["sh"], input=text, env=env, capture_output=True, text=True, timeout=120)


def test_the_script_passes_words_files_and_input_as_they_were(tmp_path):
    odd, job = "a b 'c' $(echo d) `e`\nEOF\n", str(tmp_path / "new folder/job")
    argv = ["sh", "-c", 'printf %s "$1$V"; cat "$2" -; pwd', "sh", odd, job]
    command = {"argv": argv, "env": {"V": odd}, "cwd": str(tmp_path / "a $dir"), "stdin": odd}
    assert paste([command], {job: odd}).stdout == odd * 4 + f"{tmp_path}/a $dir\n"


def test_the_script_runs_workers_together_and_stops_a_server(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    steps = [
        (["sleep", "1000"], 0, 9, False),
        (["cat", "pipe"], 0.1, 5, True),
        (["sh", "-c", "echo met >pipe"], 0.2, 4, True),
        (["echo", "after"], 6, 7, False),
    ]
    commands = [
        dict(zip(("argv", "started", "ended", "timed"), s, strict=True), cwd=str(tmp_path)) for s in steps
    ]
    done = paste(commands)
    assert (done.returncode, done.stdout) == (0, "met\nafter\n")


def test_a_script_makes_the_shared_file_that_an_earlier_sample_made(tmp_path):
    file = f"{tmp_path}/shared/data"
    make, use = {"argv": ["truncate", "-s", "7", file]}, {"argv": ["stat", "-c", "%s", file], "timed": True}
    block = Block("b", "b", "t", 1, 1, Variant(filesystem="xfs"), [], mounted={"scratch": str(tmp_path)})
    samples = [
        Sample("s", "b", "t", 1, 1, Variant(filesystem="xfs"), "w", {}, "ok", commands=c)
        for c in ([make, use], [use])
    ]
    first, second = scripts([block], samples)
    assert first == second
    assert subprocess.check_output(["sh", "-c", second], text=True) == "7\n"


def test_the_runners_own_steps_take_their_place_among_the_commands():
    first, drop, last = ({"argv": [name], "started": at, "ended": at} for at, name in enumerate("abc"))
    sample = Sample(
        "s", "b", "t", 1, 1, Variant(filesystem="xfs"), "w", {}, "ok", commands=[first, last], steps=[drop]
    )
    assert script(None, sample).split()[-4:] == ["a", "b", "c", ")"]


def test_the_script_formats_nothing_until_a_device_is_named(tmp_path):
    mounted = {
        "device": "/dev/pmem0",
        "path": str(tmp_path / "mnt"),
        "commands": [["echo", "mkfs", "/dev/pmem0"]],
    }
    done = paste([{"argv": ["echo", "tool"]}], mounted=mounted)
    assert (done.returncode, done.stdout) == (1, "")
    assert "set DEVICE" in done.stderr


@pytest.mark.root
def test_the_script_repeats_a_real_sample(rig):
    metrics = {"bytes": {"pattern": r"(\d+)"}}
    record = rig.sample(
        "command", {"size": 12}, run='head -c "$size" /dev/zero >f; wc -c <f', metrics=metrics
    )
    assert record["metrics"]["bytes"] == 12
    mounted = rig.mounted | {"commands": [["mkfs.xfs", "-qf", rig.mounted["device"]]]}
    mounted["commands"].append(["mount", mounted["device"], mounted["path"]])
    subprocess.run(["umount", mounted["path"]], check=True)
    done = paste(record["commands"], record["files"], mounted, DEVICE=mounted["device"], KEEP="1")
    assert (done.returncode, done.stdout) == (0, "12\n"), done.stderr
    assert f"{mounted['path']} xfs" in Path("/proc/self/mounts").read_text()
    assert Path(mounted["scratch"], "sample/f").stat().st_size == 12


@pytest.mark.root
def test_the_script_runs_a_command_as_its_user():
    assert paste([{"argv": ["id", "-un"], "user": "nobody", "cwd": "/"}]).stdout == "nobody\n"


def test_our_threshold_is_never_shown_as_the_publications_figure(visit, tmp_path):
    run = shutil.copytree(
        Path(__file__).resolve().parents[1] / "data/runs/format-1-pmem-fio", tmp_path / "run"
    )
    study = json.loads((run / "study.json").read_text())
    study["claims"]["random-libpmem-reads"]["published"] = ""
    (run / "study.json").write_text(json.dumps(study))
    write_report(run)
    page = visit(run / "report.html")
    page.click(".untested > summary")
    cells = page.locator("td.published").all_inner_texts()
    assert cells[0].startswith("about equal\ntested as ")
    assert (
        page.locator("tr.claim", has_text="random-libpmem-reads").locator("td.published").inner_text()[:10]
        == "tested as "
    )


def test_decided_claims_come_first_and_the_page_fits_a_phone(visit, tmp_path):
    study = small_study(source={"title": "A paper", "doi": "10.1000/182"})
    timing = study.claims.pop("c")
    equal = timing.expect.model_copy(update={"kind": "no-worse"})
    study.claims |= {
        "a": timing,
        "b": timing,
        "c": timing.model_copy(update={"metric": "extents", "expect": equal}),
    }
    reported(tmp_path, study, scale="smoke")
    page = visit(tmp_path / "report.html")
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.inner_text(".outcome").startswith("1 of 3 claims holds")
    assert page.locator("tr.claim:visible .badge").all_inner_texts() == ["✓ holds"]
    assert "2 claims: A smoke run" in page.inner_text(".untested > summary")
    assert page.get_attribute("header a", "href") == "https://doi.org/10.1000/182"
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    bar = page.locator("#figures path:has(title)").last
    bar.dispatch_event("click")
    assert page.inner_text("#figures output") == bar.text_content() != ""


# The words whose letters are on more than one line.
BROKEN_WORDS = """() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
  while (walker.nextNode()) {
    for (const word of walker.currentNode.data.matchAll(/\\w+/g)) {
      const range = new Range();
      range.setStart(walker.currentNode, word.index);
      range.setEnd(walker.currentNode, word.index + word[0].length);
      if (range.getClientRects().length > 1) broken.push(word[0]);
    }
  }
  return broken;
}"""


def test_charts_side_by_side_share_a_scale_and_fill_the_page_and_no_word_is_broken(visit, tmp_path):
    sizes = {"small": 400 * 2**20, "large": 3.5 * 2**30, "vast": 2**40}
    figures = [{"title": name, "workload": "w", "metrics": [name]} for name in sizes]
    figures.append({"title": "both", "workload": "w", "metrics": ["small", "large"]})
    workload = {"matrix": {}, "kinds": {}, "metrics": {name: {"unit": "B/s"} for name in sizes}}
    study = small_study(workload=workload, claims={}, figures=figures)
    host = environment(cmdline="mitigations=auto,no_guest_host,no_guest_guest,no_cross_thread ")
    reported(tmp_path, study, steady(then=lambda it: it.metrics.update(sizes)), hosts={"h": host}, rounds=2)
    page = visit(tmp_path / "report.html")
    small, large, vast, both = page.locator("#figures figure").all()

    def y_axes(figure):
        """The titles, and how far below the chart's top each tick is."""
        top, texts = figure.bounding_box()["y"], figure.locator("svg:visible text").all()
        ticks = {
            it.text_content(): it.bounding_box()["y"] - top for it in texts if it.text_content() in "123"
        }
        return re.findall(r"\((\w+/s)\)", figure.locator("svg:visible").text_content()), ticks

    assert y_axes(small) == (["GiB/s"], pytest.approx(y_axes(large)[1], abs=1))
    assert y_axes(large)[0] == ["GiB/s"] and y_axes(both)[0] == ["GiB/s", "GiB/s"]
    boxes, width = (
        [it.bounding_box() for it in (small, large, vast)],
        page.locator("#figures").bounding_box()["width"],
    )
    # A scale that they shared with the third would flatten the first two.
    assert boxes[0]["y"] == boxes[1]["y"] < boxes[2]["y"]
    assert boxes[1]["x"] + boxes[1]["width"] - boxes[0]["x"] == pytest.approx(width, abs=1)
    assert both.locator("svg:visible").bounding_box()["width"] > 0.95 * width
    for screen in (1280, 800, 360):
        page.set_viewport_size({"width": screen, "height": 740})
        assert page.evaluate(BROKEN_WORDS) == []
        assert page.evaluate("document.documentElement.scrollWidth") == screen
