"""The jobs in examples/ of the pinned fio source, made small. They are read from its tarball."""

import collections
import json
import re
import tarfile
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.fio import options
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.fio.adapter import Fio
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.fio.composition import compose
from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds import fio
from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds.cache import Cache
from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds.sources import Sources

from tests.support.samples import Rig
from tests.support.storage import Machine
from tests.support.tools import CACHE, ROOT, installed

SETTINGS = {"relocate": True}
LOOP = {"name": "t", "kind": "loop", "size": "16m"}
SMALL = {
    r"(size|filesize|io_size)=\d+[mg]": r"\1=8m",
    r"(runtime|timeout)=.*": r"\1=400ms",
    r"ramp_time=.*": "ramp_time=100ms",
    r"startdelay=(\d+)": r"startdelay=\1ms",
    r"(loops|nrfiles)=\d{3,}": r"\1=100",
    r"numjobs=\d\d+": "numjobs=4",
    r"(numa_\w+=.*0)-1": r"\1",
    r"zonesize=\d+m": "zonesize=1m",
    r"offset=\d{10,}": "offset=4m",
    r"rate=1250": "rate=1250k",
}


def made_small(text):
    for pattern, small in SMALL.items():
        text = re.sub(rf"(?mi)^{pattern}\b", small, text)
    # The pause keeps a job long enough to time on any machine.
    return "[global]\nruntime=400ms\nthinktime=500\n" + text


def on_files(text):
    engines = re.findall(r"(?m)^ioengine=(\S+)", text)
    return set(engines) <= {*options.DATA_ENGINES, *options.METADATA_ENGINES}


def examples(work):
    with tarfile.open(fio.release(fio.Source(), Sources(Cache(CACHE))).file()) as source:
        members = [each for each in source if Path(each.name).match("*/examples/*.fio")]
        return {
            Path(each.name).stem: made_small(source.extractfile(each).read().decode()) for each in members
        }


def waits(entry, side):
    """fio has percentiles of the total latency only for a job file with an asynchronous engine."""
    engine = entry.get("job options", {}).get("ioengine", "")
    is_total = "percentile" in entry[side]["lat_ns"] and "sync" not in engine
    return entry[side]["lat_ns" if is_total else "clat_ns"]


def expected(text, entries):
    """Figures as fio's report has them. Its groups run one after another, unless the job says otherwise."""
    figures = {}
    in_step = not re.search(r"(?m)^(startdelay|new_group|verify)", text)
    names = collections.Counter(entry["jobname"] for entry in entries)
    for side in ("read", "write"):
        active = [entry for entry in entries if entry[side]["total_ios"]]
        longest = collections.defaultdict(int)
        for entry in active:
            longest[entry["groupid"]] = max(longest[entry["groupid"]], entry[side]["runtime"] / 1000)
            if names[entry["jobname"]] == 1:
                prefixes = [f"{entry['jobname']}.{side}", *[side] * (len(active) == 1)]
                for prefix in prefixes:
                    figures[f"{prefix}_bandwidth"] = entry[side]["bw_bytes"]
                    figures[f"{prefix}_iops"] = entry[side]["iops"]
                    figures[f"{prefix}_latency_mean"] = waits(entry, side)["mean"] / 1e9
                    p99 = waits(entry, side).get("percentile", {}).get("99.000000", 0)
                    figures[f"{prefix}_latency_p99"] = p99 / 1e9
        if in_step and sum(longest.values()):
            for name, count in (("bandwidth", "io_bytes"), ("iops", "total_ios")):
                figures[f"{side}_{name}"] = sum(entry[side][count] for entry in active) / sum(
                    longest.values()
                )
    latencies = [waits(entry, side) for entry in entries for side in ("read", "write")]
    if calls := sum(each["N"] for each in latencies):
        figures["latency_max"] = max(each["max"] for each in latencies) / 1e9
        figures["latency_mean"] = sum(each["mean"] * each["N"] for each in latencies) / calls / 1e9
    return figures


def outcome(rig, raw_rig, name, text):
    if not on_files(text):
        assert Fio.check({"job": text}, SETTINGS), name
        return "Other engines"
    if Fio.check({"job": text}, SETTINGS):
        return "Refused"
    needs_device = re.search("(?m)^filename=/dev/", text) or Fio.needs_device({"job": text}, SETTINGS)
    where = "on a device" if needs_device else "on XFS"
    assert not any("/dev/" in value for _, value in compose({"job": text}, SETTINGS).lines), name
    rig = raw_rig() if where == "on a device" else rig
    sample = rig.sample("fio", job=text, options=SETTINGS, timeout=60)
    if sample["status"] == "skipped" and sample["reason"]:
        return "Skipped"
    assert sample["status"] == "ok", (name, sample["reason"])
    said = next(raw["stdout"] for raw in reversed(sample["raw"]) if '"jobs"' in raw["stdout"])
    wanted = expected(text, json.JSONDecoder().raw_decode(said[said.index("{") :])[0]["jobs"])
    given = {metric: value for metric, value in sample["metrics"].items() if metric in wanted}
    assert given, name
    assert given == pytest.approx({metric: wanted[metric] for metric in given}, rel=0.02), name
    assert all(sample["proof"]["absent"][metric] for metric in wanted if metric not in given), name
    return f"Agree with fio {where}"


@pytest.mark.root
@pytest.mark.parametrize("rig", ["xfs"], indirect=True)
def test_each_example_agrees_with_fio_or_is_turned_away_for_a_reason(rig, tmp_path):
    rig.tools = installed("fio-libpmem")
    machine = Machine(tmp_path)

    def raw_rig():
        mounted = machine.provision(LOOP, recipe="none", fresh=True, claim_others=True)
        own = Rig(mounted)
        own.tools, own.state_dir = rig.tools, Path(machine.params["state_dir"])
        return own

    try:
        found = {name: outcome(rig, raw_rig, name, it) for name, it in sorted(examples(tmp_path).items())}
    finally:
        machine.teardown()
    counts = collections.Counter(found.values())
    section = (ROOT / "benchmarks/README.md").read_text().split("## Agreement with fio")[1].split("\n#")[0]
    documented = re.findall(r"(?m)^\| ([\w ]+) \| (\d+) \|", section)
    assert counts == {name: int(count) for name, count in documented}, found
