"""Real runs with planted causes, on a loop target."""

import itertools
import json
import shutil

import pytest

from tests.support.native import ROOT, Lab

pytestmark = [pytest.mark.root, pytest.mark.slow, pytest.mark.long]

PLANTED = {
    "copy-on-write": "writes",
    "sync-mount": "flushes",
    "cold-cache": "reads",
    "memory-limit": "reclaim",
    "fragments": "fragments",
}
SAME = """
title: A filesystem against itself
filesystems: {one: {type: xfs}, other: {type: xfs}}
rounds: 4
workloads:
  w:
    tool: fio
    matrix: {rw: [read, randread, write, randwrite, randrw], bs: [4k, 64k], direct: [0, 1], numjobs: [1, 2]}
    options: {size: 8m, runtime: 0.3, fsync: 16, prewrite: true}
"""


def test_the_planted_cause_is_named_first():
    with Lab() as lab:
        study = shutil.copy(ROOT / "tests/data/studies/planted-causes.yml", lab.home)
        run = lab.bench(study, bench_rounds=6)
        claims = {it["id"]: it for it in json.loads((run / "claims.json").read_text())["claims"]}
        page = (run / "report.html").read_text()
        assert "CONFIG_" in (run / "hosts/local/kernels/running.config").read_text()
    assert {name: claims[name]["why"]["causes"][0]["kind"] for name in PLANTED} == PLANTED
    assert "Only xfs-sync was mounted with sync" in claims["sync-mount"]["why"]["says"]
    assert claims["amplified"]["verdict"] == "holds"
    assert page.count("See the timelines") >= len(PLANTED)


def test_a_filesystem_against_itself_seldom_gets_a_cause():
    """A claim for each point, so that nothing is corrected for their number."""
    axes = {"rw": "read randread write randwrite randrw", "bs": "4k 64k", "direct": "0 1", "numjobs": "1 2"}
    points = itertools.product(*(values.split() for values in axes.values()))
    claim = {"metric": "iops", "compare": {"filesystem": ["one", "other"]}, "expect": "same"}
    claims = {f"c{n}": {**claim, "where": dict(zip(axes, it, strict=True))} for n, it in enumerate(points)}
    with Lab() as lab:
        run = lab.bench(lab.write("same.yml", f"{SAME}claims: {json.dumps(claims)}\n"))
        found = json.loads((run / "claims.json").read_text())["claims"]
    named = [it["why"]["says"] for it in found if it["why"] and it["why"]["causes"]]
    print(f"A cause was named in {len(named)} of {len(found)} comparisons.")
    assert [it["groups"][0]["rounds"] for it in found] == [4] * 40
    assert len(named) <= len(found) / 20, named
