"""What plans and reports make of CXL and devdax targets."""

from pathlib import Path

from ansible_collections.fsrig.testbed.plugins.plugin_utils.analysis.machine import target_facts
from ansible_collections.fsrig.testbed.plugins.plugin_utils.discovery.host import environment, likeliest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts.needs import obstacle

GIB = 2**30
PMEM = {"kind": "pmem", "dax": True, "cpus": list(range(28)), "other_cpus": {"remote": [28]}}
FACTS = {"persistent": True, "links": ["32.0 GT/s x8"] * 2, "granularity": 256}


def untestable(study, target):
    return {name: why for name, claim in study.claims.items() if (why := obstacle(study, claim, target))}


def test_a_card_cannot_test_the_claims_about_optane_itself():
    study = load_study("optane-guide", "smoke")
    assert untestable(study, PMEM) == {}
    # The second is a region that was made by hand, and named as pmem.
    for card in ({**PMEM, "kind": "cxl"}, {**PMEM, "cxl": FACTS}):
        found = untestable(study, card)
        assert study.claims.keys() - found.keys() == {"non-temporal-wins", "remote-slower"}
        assert set(found.values()) == {"It needs Optane, and this target is CXL memory."}


def test_devdax_cannot_test_a_claim_about_a_filesystem():
    devdax = {**PMEM, "mode": "devdax"}
    for study in (
        load_study("dax-msync", "smoke"),
        load_study(str(Path(__file__).parents[1] / "data/studies/devdax.yml")),
    ):
        assert untestable(study, devdax).keys() == study.claims.keys()
    study.claims["xfs-costs-nothing"].compare = {"rw": ("randread", "randwrite")}
    assert untestable(study, devdax) == {}


def test_the_report_has_the_link_and_the_interleave():
    facts = target_facts({**PMEM, "cxl": FACTS})
    assert (facts["CXL link"], facts["CXL interleave"]) == ("32.0 GT/s x8", "2-way by 256 B")


def test_a_plan_adds_up_the_discovered_cards_and_assumes_no_volatile_one():
    card = {"size": GIB, "dax": True, "cores": {"local": 4}}
    storage = {"0x3": {**card, "mode": "devdax"}, "0x1": card, "0x2": {**card, "size": 2 * GIB}}
    record = {"memory": GIB, "cores": {"local": 8}, "storage": storage}
    found = environment(record, [{"name": "pair", "kind": "cxl", "serials": [2, 1]}])["targets"]["pair"]
    assert (found["size"], len(found["cpus"])) == (2 * GIB, 4)
    assert likeliest(record, dax=True)["serials"] == ["0x1"]
