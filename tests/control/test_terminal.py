"""What the callback prints, without a playbook around it."""

import contextlib
import multiprocessing
import re
import sys
from types import SimpleNamespace

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.terminal.narrator import Narrator
from ansible_collections.fsrig.testbed.plugins.plugin_utils.terminal.screen import Screen, folded
from ansible_collections.fsrig.testbed.plugins.plugin_utils.terminal.update import Update, say


@pytest.fixture
def screen():
    with contextlib.closing(Screen()) as opened:
        yield opened


def update(host, done, total=1000):
    line = Update(f"{host}: {done}")
    line.host, line.done, line.total, line.left = host, done, total, "about 3 min left"
    line.latest, line.now = "iops 12 ([red]xfs\x1b[2J)", "round 2, " + "long " * 40
    return line


def event(action, host="a", run_once=False, arguments=None, **result):
    task = SimpleNamespace(action=action, name="The task", args=arguments or {}, run_once=run_once)
    return SimpleNamespace(host=SimpleNamespace(name=host), task=task, result=result)


def test_a_log_gets_each_tenth_of_each_host(screen, capsys):
    for done in range(1001):
        screen.show(update("a", done))
        screen.show(update("b", done // 4))
    lines = capsys.readouterr().out.splitlines()
    assert [line for line in lines if line[0] == "a"] == [f"a: {done}" for done in range(0, 1001, 100)]
    assert [line for line in lines if line[0] == "b"] == ["b: 0", "b: 100", "b: 200"]


@pytest.mark.parametrize("columns", [50, 120])
def test_a_terminal_gets_a_bar_for_each_host_that_fits_it(capfd, monkeypatch, columns):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    for name, value in {"TERM": "xterm", "COLUMNS": columns, "LINES": 24}.items():
        monkeypatch.setenv(name, str(value))
    terminal = Screen()
    terminal.show(update("a", 250))
    capfd.readouterr()
    terminal.show(update("b", 500))
    drawn = capfd.readouterr().out
    terminal.close()
    assert "\x1b[2J" not in drawn
    lines = re.sub(r"\x1b\[[\d;?]*\w|\r", "", drawn).splitlines()
    assert len(lines) == 6 and max(map(len, lines)) < columns
    assert re.match(r"a .*━.* 250/1000  about 3 min left", lines[0]) and "500/1000" in lines[3]
    assert "last: iops 12 ([red]xfs" in lines[1] and "now:  round 2" in lines[2]


def test_what_an_action_says_comes_before_its_result(screen, capfd):
    long = "x" * 100_000
    worker = multiprocessing.get_context("fork").Process(
        target=lambda: [say(text) for text in (long, update("a", 0), update("a", 1), "\x1b[2J")]
    )
    worker.start()
    worker.join()
    screen.show("result")
    assert capfd.readouterr().out.splitlines() == [long, "a: 0", r"\x1b[2J", "result"]


def test_folding_leaves_whole_what_is_to_be_copied():
    text = "To erase it, add: -e storage_erase=erase-3f9c\n    fsrig plan STUDY -i discovered.yml"
    assert folded(text, 22) == text.replace(" -e", "\n  -e")


def test_changes_and_errors_are_told_once(screen, capsys):
    narrator = Narrator(screen, lambda _: None)
    for _ in range(3):
        narrator.v2_runner_on_ok(event("fsrig.testbed.filesystem", changed=True, actions=["make xfs."]))
        narrator.v2_runner_on_ok(event("ansible.builtin.debug", msg=["make xfs."]))
        narrator.v2_runner_on_ok(event("fsrig.testbed.bench_fetch", changed=True))
    narrator.v2_runner_on_ok(event("ansible.builtin.apt", arguments={"name": ["fio", "bc"]}, changed=True))
    refusal = '2 problems:\n- labelled "\x1b[2J".\n- too small.'
    narrator.v2_runner_on_failed(event("fsrig.testbed.preflight", msg=refusal))
    narrator.v2_runner_on_failed(event("ansible.builtin.command", "b", msg="non-zero", stderr="No such file"))
    summary = f"a: {refusal}\nb: non-zero\nc: did not finish."
    narrator.v2_runner_on_failed(event("fsrig.testbed.bench_report", run_once=True, msg=summary))
    assert capsys.readouterr().out.splitlines() == [
        "a: make xfs.",
        "a: Installed fio, bc.",
        "a: 2 problems:",
        r'- labelled "\x1b[2J".',
        "- too small.",
        'b: "The task" failed: non-zero',
        "No such file",
        "c: did not finish.",
    ]
