"""Real run folders of each released format, with the tables that their release derived. Never edit them."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.model import FORMAT
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.build import write_report
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run

SAVED = sorted((Path(__file__).resolve().parents[1] / "data/runs").iterdir())


def derived(run):
    with (run / "samples.csv").open(newline="") as stream:
        rows = list(csv.DictReader(stream))
    claims = json.loads((run / "claims.json").read_text())["claims"]
    return rows, [(claim["id"], claim["verdict"], len(claim["groups"])) for claim in claims]


def test_every_format_has_a_saved_run():
    assert {json.loads((run / "run.json").read_text())["format"] for run in SAVED} == set(
        range(1, FORMAT + 1)
    )


@pytest.mark.parametrize("saved", SAVED, ids=lambda path: path.name)
def test_a_saved_run_opens_whole(saved, tmp_path):
    copy = shutil.copytree(
        saved, tmp_path / "run", ignore=shutil.ignore_patterns("samples.csv", "claims.json")
    )
    write_report(copy)
    (old_rows, old_claims), (rows, claims) = derived(saved), derived(copy)
    # A later release may add columns.
    assert [{key: row[key] for key in old_rows[0]} for row in rows] == old_rows
    assert claims == old_claims
    for host in Run.open(copy).hosts.values():
        assert host.finished
        assert all(host.raw(sample.id) for sample in host.samples if sample.status == "ok")
