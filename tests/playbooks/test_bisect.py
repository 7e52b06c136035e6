"""fsrig bisect with the real playbook and run folders. The running kernel stands in for every build."""

import json

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.bisecting import boots, search
from ansible_collections.fsrig.testbed.plugins.plugin_utils.bisecting.trials import Trials
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.model import Kernel

from tests.support.bisecting import make_history
from tests.support.native import Lab

pytestmark = [pytest.mark.root, pytest.mark.slow]

STUDY = """
filesystems: [ext4]
workloads:
  w:
    tool: command
    run: 'cat %s/rate'
    metrics: {rate: {pattern: '(\\d+)', unit: op/s, better: higher}}
"""


def bisect(lab, monkeypatch, rates, most=None):
    """A commit without a rate makes the workload fail. After `most` runs, it is interrupted."""
    if not (tree := lab.home / "linux").exists():
        lab.commits = make_history(tree, len(rates))
    lab.variables["bench_notify_command"] = '{ echo "$FSRIG_STATUS $FSRIG_VERDICTS"; cat; } >>told'
    lab.write("lab.json", json.dumps({"all": {"vars": lab.variables, "hosts": lab.hosts}}))
    lab.write("study.yml", STUDY % lab.home)

    def kernel_for(self, commit, number):
        if most and number > most:
            raise KeyboardInterrupt
        lab.write("rate", str(rates[lab.commits.index(commit)] or "none"))
        return Kernel(identity=commit)

    monkeypatch.setattr(Trials, "kernel_for", kernel_for)
    monkeypatch.setattr(search, "MOST_SAMPLES", 2)
    monkeypatch.setenv("ANSIBLE_CONFIG", lab.env["ANSIBLE_CONFIG"])
    monkeypatch.chdir(lab.home)
    ends = ["--tree", "linux", "--good", lab.commits[0], "--bad", "main"]
    return main(["bisect", "study.yml", "--metric", "rate", "-i", "lab.json", "-o", "found", *ends])


def test_the_first_boot_is_a_run_and_ctrl_c_is_told_of_once(monkeypatch, capsys):
    with Lab() as lab:
        assert bisect(lab, monkeypatch, [100, 50], most=1) == 130
        assert f'001 {lab.commits[0][:12]} ("Change 0"): measured' in capsys.readouterr().out
        assert (lab.home / "told").read_text() == "interrupted \nBisection found: interrupted.\n\n"


@pytest.mark.long
def test_a_whole_search_past_a_failing_commit_and_an_interruption(monkeypatch):
    monkeypatch.setattr(boots, "FEWEST_PAIRS", 2)
    rates = [100, 100, None, 100, 50]
    with Lab() as lab:
        assert bisect(lab, monkeypatch, rates, most=5) == 130
        kept = {path: path.read_bytes() for path in lab.home.glob("found/runs/*/hosts/*/samples.jsonl")}
        assert bisect(lab, monkeypatch, rates) == 0
        assert len(kept) == 5 and all(path.read_bytes() == content for path, content in kept.items())
        text = (lab.home / "found/bisect.txt").read_text()
        assert (
            (lab.home / "told").read_text().endswith(f"finished found\nBisection found: finished.\n\n{text}")
        )
    said = " ".join(text.split())
    assert f'Fixes: {lab.commits[4][:12]} ("Change 4")' in said and "from 100 op/s to 50" in said
    assert '("Change 2"): skipped.' in said and f"{lab.home.name}/linux" not in said.replace(" ", "")
