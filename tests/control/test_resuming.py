"""What a resumed run takes again, what it refuses, and how format 1 is kept apart."""

import base64
import copy
import gzip
import json
from collections import Counter

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.base import COMMON_METRICS
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records import migrate
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs import consistency, host_plan
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.workloads import described

from tests.support.reports import fail, report_again, small_study, steady
from tests.support.resuming import carry_on, reopen
from tests.support.synthetic import environment, make_run, target

POINT = {"bs": 4096, "threads": 2}


def failing(sample):
    if (sample.filesystem, sample.point) == ("xfs", POINT):
        fail(sample)


def resume(path, study=None, measure=None, most=None, **variables):
    run = reopen(path, study or small_study(), ["alpha"], **variables)
    return carry_on(run, "alpha", measure or steady(), most)


def test_failed_samples_are_taken_again_with_their_partners(tmp_path):
    first = make_run(tmp_path, small_study(), steady(then=failing)).host("alpha").blocks
    assert report_again(tmp_path)[0]["verdict"] == "inconclusive"
    # The host has become twice as fast. Only a ratio of two new samples stays at 1.3.
    again = resume(tmp_path, measure=steady(2.6, 2.0), most=4) + resume(tmp_path, measure=steady(2.6, 2.0))
    assert [(block.slot, 2) for block in first] == [(block.slot, block.attempt) for block in again]
    assert [task.point for block in again for task in block.tasks] == [POINT] * 12
    (claim,) = report_again(tmp_path)
    assert claim["verdict"] == "holds"
    assert [group["ratio"] for group in claim["groups"]] == pytest.approx([1.3, 1.3], rel=0.01)
    host = Run.open(tmp_path).host("alpha")
    assert Counter(sample.status for sample in host.samples) == {"ok": 54, "failed": 6}
    assert Counter(sample.status for sample in host.counted) == {"ok": 48}
    assert resume(tmp_path) == []


def test_a_claim_across_an_axis_takes_both_of_its_sides_again(tmp_path):
    study = small_study(claim={"compare": {"threads": [2, 1]}})
    make_run(tmp_path, study, steady(then=failing), rounds=1)
    again = [task.point for block in resume(tmp_path, study) for task in block.tasks]
    assert Counter((point["bs"], point["threads"]) for point in again) == {(4096, 1): 2, (4096, 2): 2}


def test_a_point_that_fails_for_good_is_tried_once_and_does_not_stop_the_run(tmp_path):
    make_run(tmp_path, small_study(), steady(then=failing), rounds=2)
    blocks = resume(tmp_path, measure=steady(then=failing), rounds=3)
    assert [(block.round, block.attempt) for block in blocks[::2]] == [(1, 2), (2, 2), (3, 1)]
    run = Run.open(tmp_path)
    limits = [host_plan.job_for(run, run.host("alpha"), block, 1)["max_failures"] for block in blocks]
    assert limits == [2, 2, 2, 2, 1, 1]


def test_a_renamed_run_goes_by_its_folder(tmp_path, capsys):
    make_run(tmp_path / "old", small_study(), steady(), blocks=1)
    new = (tmp_path / "old").rename(tmp_path / "new")
    assert main(["status", str(new)]) == 0
    assert "bench_run=new" in capsys.readouterr().out
    assert reopen(new, small_study(), ["alpha"]).request.name == "new"


def twins(**facts):
    """Two disks of one size and model, without serial numbers."""
    disks = {name: target(kind="disk", serial="", device=f"/dev/vd{name}") for name in "ab"}
    return environment(
        {name: disk | {key: it + name for key, it in facts.items()} for name, disk in disks.items()}
    )


def swapped(host, *keys):
    changed = copy.deepcopy(host)
    for key in keys:
        changed["targets"]["a"][key], changed["targets"]["b"][key] = (host["targets"][n][key] for n in "ba")
    return changed


def test_swapped_devices_are_refused_without_serial_numbers():
    host, rebooted = twins(identity="virtio-"), {"boot_id": "later"}
    consistency.require_same_host("r", host, swapped(host, "device") | rebooted)
    with pytest.raises(FsrigError, match=r"targets\.a\.identity was virtio-a and is now virtio-b"):
        consistency.require_same_host("r", host, swapped(host, "identity") | rebooted)


def test_a_host_recorded_without_identities_goes_by_what_it_has():
    old, now = twins(), twins(identity="virtio-")
    consistency.require_same_host("r", old, now | {"packages": {"tar": "1.34"}})
    consistency.require_same_host("r", old, swapped(now, "device") | {"boot_id": "later"})
    with pytest.raises(FsrigError, match=r"targets\.a\.device was /dev/vda and is now /dev/vdb"):
        consistency.require_same_host("r", old, swapped(now, "device", "identity"))


def test_format_1_goes_on_under_its_own_study(tmp_path):
    make_run(tmp_path, small_study(), steady(), rounds=1, format=1)
    stored = json.dumps(small_study().model_dump(mode="json", exclude_defaults=True))
    (tmp_path / "study.json").write_text(stored)
    today = small_study(guesses=["Said in other words."])
    today.workloads["w"].metrics |= described(COMMON_METRICS)
    assert len(resume(tmp_path, today, rounds=2)) == 2
    run = Run.open(tmp_path)
    assert (run.request.format, run.host("alpha").plan["format"]) == (1, 1)
    assert (tmp_path / "study.json").read_text() == stored
    today.workloads["w"].metrics["rate"].pattern = "(1)"
    with pytest.raises(FsrigError, match=r"metrics\.rate\.pattern was added"):
        resume(tmp_path, today)


@pytest.fixture
def formats(tmp_path, monkeypatch):
    """A run of each format. The older measured something else on XFS with two threads."""

    def corrected(_workload, settings, filesystem):
        return "It timed the cache." * (settings["threads"] == 2 and filesystem == "xfs")

    monkeypatch.setattr(migrate, "correction", corrected)
    make_run(tmp_path / "old", small_study(), steady(), format=1)
    assert make_run(tmp_path / "new", small_study(), steady()).request.format == 3
    return tmp_path / "old", tmp_path / "new"


def test_nothing_is_added_to_format_1_where_it_measured_something_else(formats):
    old, new = formats
    assert resume(old) == []
    with pytest.raises(FsrigError, match=r"w: It timed the cache\..* Start a new run"):
        reopen(old, small_study(), ["alpha"], rounds=7)
    assert len(resume(new, rounds=7)) == 2
    report_again(old)
    assert "It timed the cache." in (old / "report.html").read_text()


def test_compare_leaves_corrected_points_out(formats, capsys):
    old, new = map(str, formats)
    for pair in ((old, new), (new, old)):
        assert main(["compare", *pair, "--fail-on-regression"]) == 125
        left_out, _, compared = capsys.readouterr().out.partition("Changes: B over A")
        assert "It timed the cache." in left_out
        assert "xfs w bs=4k threads=2" in left_out
        assert "xfs w bs=4k threads=2" not in compared
        assert "ext4 w bs=4k threads=2" in compared
    assert main(["compare", old, old, "--fail-on-regression"]) == 0


def test_a_tools_files_are_stored_beside_its_output(tmp_path):
    host = make_run(tmp_path, small_study(), steady(), rounds=1).host("alpha")
    sample = copy.copy(host.samples[0])
    sample.id = "s"
    packed = base64.b64encode(gzip.compress(b"1, 2\n")).decode()
    host.add_samples([sample], {"s": [{"file": "logs/bw.log", "gzip": packed}]})
    assert gzip.decompress((host.path / "raw/s/logs%2Fbw.log.gz").read_bytes()) == b"1, 2\n"
    assert host.raw("s") == [{"file": "logs/bw.log"}]
