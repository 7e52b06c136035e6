"""Results from mailing lists, a project's manual and a bug report, each written as a study file alone."""

import json

import pytest

from tests.support.native import ROOT, Lab, samples

pytestmark = [pytest.mark.root, pytest.mark.slow, pytest.mark.long]


@pytest.mark.parametrize("study", sorted(ROOT.glob("tests/data/published/*.yml")), ids=lambda it: it.stem)
def test_each_runs_small_and_measures_what_its_claims_name(study):
    with Lab() as lab:
        run = lab.bench(study, bench_scale="quick", bench_rounds=1)
        found = samples(run)
        assert found and [it["reason"] for it in found if it["status"] != "ok"] == []
        for claim in json.loads((run / "study.json").read_text())["claims"].values():
            own = [it for it in found if it["workload"] == claim["workload"]]
            # On a fast host, dbench cannot time a rename.
            assert own and all(
                claim["metric"] in {**it["metrics"], **it["proof"].get("absent", {})} for it in own
            )
