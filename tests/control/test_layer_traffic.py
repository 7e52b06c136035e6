"""What the report says of the I/O that a stack's layers added, on made-up counters."""

import csv
import json

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.analysis import machine
from ansible_collections.fsrig.testbed.plugins.plugin_utils.causes import layers
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.model import Block, Sample
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.axes import Variant
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts import laws

from tests.support.counters import phase
from tests.support.reports import reported, small_study, steady

MIB = 1 << 20
MIRRORED = "md wrote 2.0 bytes for each byte that it was given"


def sample(proof=None, **counts):
    made = Sample("s", "b", "t", 1, 1, Variant(filesystem="xfs"), "w", {}, "ok", proof=proof or {})
    made.phases = [{"counts": {name.replace("__", "."): it * MIB for name, it in counts.items()}}]
    return made


def layer(name, read, written):
    """`read` and `written` each have the MiB above the layer, then those below."""
    names = ("upper_read", "lower_read", "upper_written", "lower_written")
    return {f"{name}__{key}": size for key, size in zip(names, (*read, *written), strict=True)}


@pytest.mark.parametrize(
    ("points", "said"),
    [
        ([sample(written_bytes=8)], ""),
        ([sample(**layer("md", (8, 8), (0.01, 0.05)))], ""),
        ([sample(crypt__upper_read=0, crypt__upper_written=8)], ""),
        (
            [sample(**layer("lvm", (0, 8), (8, 18.4))), sample(**layer("lvm", (0, 1), (10, 11)))],
            "lvm wrote 1.1 to 2.3 bytes for each byte that it was given; "
            "lvm read 0.1 to 1.0 bytes of its own for each byte of I/O that it was given.",
        ),
        ([sample({"copies": 2}, written_bytes=8)], "the filesystem wrote 2 copies of its data."),
        ([sample(written_bytes=8, log__written=2)], "the log's device took 25% of the bytes written."),
    ],
    ids=["no layer", "only reads", "on a ramdisk", "a snapshot", "btrfs RAID 1", "a log"],
)
def test_what_is_said_of_a_stack(points, said):
    assert layers.sentence(layers.added([it] for it in points)) == said


def test_a_layers_own_reads_do_not_make_up_for_direct_reads_that_a_cache_served():
    served = sample({"direct_read": 8 * MIB, "reached_read": 2 * MIB})
    served.metrics = {"device_read": 9 * MIB, "bandwidth": 1}
    ((metrics, reason),) = laws.direct_reads(served, None)
    assert metrics == ["bandwidth"] and reason.startswith("The device supplied 2 MiB of 8 MiB")


def test_a_setting_in_which_the_stacks_differ_is_given_for_each():
    blocks = [Block(name, name, "t", 1, 1, Variant(filesystem=name), []) for name in ("plain", "striped")]
    for block, ahead in zip(blocks, ("128", "2048"), strict=True):
        block.surroundings = {"device": {"scheduler": "none", "read_ahead_kb": ahead}}
    wanted = {"scheduler": "none", "read_ahead_kb (plain)": "128", "read_ahead_kb (striped)": "2048"}
    assert machine.settings(blocks) == machine.settings(blocks[::-1]) == wanted


def test_the_why_the_report_and_the_exports_name_the_layer(tmp_path):
    def mirror(made):
        factors = {"written_bytes": 2, "write_time": 4, "busy_time": 2.5} if made.filesystem == "ext4" else {}
        made.phases = [phase(made.metrics["rate"] * 1000, **factors)]
        if factors:
            counts = made.phases[0]["counts"]
            counts |= dict.fromkeys(("md.upper_read", "md.lower_read"), counts["read_bytes"])
            counts["md.upper_written"] = counts["written_bytes"] / 2
            counts["md.lower_written"] = counts["written_bytes"]

    stacks = {"xfs": {"type": "xfs"}, "ext4": {"type": "ext4", "count": 2, "under": [{"md": {"level": 1}}]}}
    study = small_study(workload={"matrix": {"bs": [4096]}}, filesystems=stacks)
    reported(tmp_path, study, steady(2, then=mirror), anonymous=True, rounds=3)
    text = " ".join((tmp_path / "report.txt").read_text().split())
    assert f"against 4 KiB. In its stack, {MIRRORED}. - Only ext4 has md in its stack." in text
    assert f"ext4: {MIRRORED}." in text
    assert "ext4: ext4 on md (level: 1) on 2 devices, default options" in text
    assert f"ext4, w:</strong> {MIRRORED}." in (tmp_path / "report.html").read_text()
    (exported,) = json.loads((tmp_path / "claims.json").read_text())["layers"]
    assert [exported[key] for key in ("variant", "layer", "kind", "low")] == ["ext4", "md", "writes", 2]
    with (tmp_path / "samples.csv").open() as stream:
        rows = {it["metric"]: float(it["value"]) for it in csv.DictReader(stream) if it["unit"] == "B"}
    assert rows["md.lower_written"] == 2 * rows["md.upper_written"]
