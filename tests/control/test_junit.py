"""`fsrig report --fail-on` and `--junit`."""

from xml.etree import ElementTree

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli import report
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main

from tests.support.reports import small_study, steady
from tests.support.synthetic import make_run


@pytest.mark.parametrize(
    ("xfs", "scale", "fail_on", "code", "child"),
    [
        (1.3, "quick", "not-testable", 0, None),
        (0.8, "quick", None, 0, "failure"),
        (0.8, "quick", "contradicted", 1, "failure"),
        (0.8, "quick", "inconclusive", 1, "failure"),
        (1.05, "quick", "contradicted", 0, "skipped"),
        (1.05, "quick", "inconclusive", 1, "failure"),
        (1.3, "smoke", "inconclusive", 0, "skipped"),
        (1.3, "smoke", "not-testable", 1, "failure"),
    ],
)
def test_a_claim_can_fail_a_job(tmp_path, monkeypatch, xfs, scale, fail_on, code, child):
    monkeypatch.setattr(report, "write_report", lambda *_: "")
    make_run(tmp_path / "run", small_study({"says": "XFS <wins> & \x1b"}), steady(xfs), scale=scale)
    options = ["--junit", str(tmp_path / "out/junit.xml"), *["--fail-on", fail_on] * bool(fail_on)]
    assert main(["report", str(tmp_path / "run"), *options]) == code
    (suite,) = ElementTree.parse(tmp_path / "out/junit.xml").getroot()
    (case,) = suite
    assert case.attrib == {"classname": "small.alpha.socket0", "name": "c"}
    assert [it.tag for it in case] == [*[child] * bool(child), "system-out"]
    assert case[-1].text.startswith("XFS <wins> & ?")
    counts = [suite.get(name) for name in ("tests", "failures", "skipped")]
    assert counts == ["1", str(int(child == "failure")), str(int(child == "skipped"))]
