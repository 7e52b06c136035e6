"""A report never destroys the last copy of a value."""

import shutil

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.build import write_report

from tests.support.reports import reported


def test_without_the_samples_nothing_is_written(tmp_path):
    reported(tmp_path, rounds=1)
    shutil.rmtree(tmp_path / "hosts")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    with pytest.raises(FsrigError, match="last copy of the values"):
        write_report(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_a_table_with_values_that_the_records_have_lost_is_kept_and_named(tmp_path):
    reported(tmp_path, rounds=1)
    table, lines = (tmp_path / "samples.csv").read_bytes(), tmp_path / "hosts/alpha/samples.jsonl"
    lines.write_text(lines.read_text().partition("\n")[2])
    for _ in range(2):
        assert "samples.csv.1 is an earlier samples.csv. 3 of its" in " ".join(write_report(tmp_path).split())
    assert [path.read_bytes() for path in tmp_path.glob("samples.csv.*")] == [table]
