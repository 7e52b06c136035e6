"""`type: none`: job files that name devices, trims, several devices, dd and commands."""

import json
import random
import shutil
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.tools import raw

from tests.support.samples import Rig
from tests.support.storage import MIB, checksum, disk, sh

pytestmark = pytest.mark.root
PACED = {"ioengine": "psync", "bs": 65536, "size": 4 * MIB, "direct": True, "rate": "80m"}
RELOCATE = {"relocate": True}


def rig_on(machine, count=1):
    """A Rig on so many loop devices of 32 MiB, which are its `devices`."""
    devices = [machine.loop() for _ in range(count)]
    target = disk(devices[0], "t") if count == 1 else {"name": "t", "kind": "disk", "devices": devices}
    recipe = {"type": "none", "count": count}
    rig = Rig(machine.provision(target, recipe=recipe, fresh=True, claim_others=True))
    rig.tools = {"fio": {"path": shutil.which("fio"), "version": "3.33", "fence_fix": True}}
    rig.state_dir, rig.devices = Path(machine.params["state_dir"]), devices
    return rig


def ok(sample):
    assert sample["status"] == "ok", sample["reason"]
    return sample


def filled(device):
    """The MiBs that hold data. The first gets fsrig's label."""
    data = Path(device).read_bytes()
    return [at for at in range(1, len(data) // MIB) if data[at * MIB : (at + 1) * MIB].count(0) < MIB // 2]


def report(sample):
    said = sample["raw"][-1]["stdout"]
    return json.loads(said[said.index("{") :])["jobs"]


def untimed(sample):
    return [it["argv"] for it in sample["commands"] if not it["timed"]]


def test_ranges_are_joined_and_cut_as_sets_of_bytes_are():
    def some(chance):
        return [raw.Range(chance.randrange(2), *sorted(chance.sample(range(30), 2))) for _ in range(4)]

    def as_set(ranges):
        return {(it.device, at) for it in ranges for at in range(it.start, it.end)}

    for chance in map(random.Random, range(200)):
        ranges, holes = some(chance), some(chance)
        assert as_set(raw.without(ranges, holes)) == as_set(ranges) - as_set(holes)
        assert raw.length(ranges) == len(as_set(ranges))


@pytest.mark.parametrize("names", ["[a]\nfilename={}", "[global]\nfilename={}\n[a]", "[{}]"])
def test_a_job_that_names_a_device_runs_on_the_target_and_leaves_that_device_alone(machine, names):
    named = machine.loop()
    before, rig = checksum(named), rig_on(machine)
    job = f"{names.format(named)}\nrw=write\nbs=1m\ndirect=1\nrate=400m\n"
    sample = ok(rig.sample("fio", job=job, options=RELOCATE))
    assert sample["metrics"]["device_written"] == 32 * MIB
    assert sample["metrics"][f"{'a' if '[a]' in job else 'fsrig-device-1'}.write_bandwidth"]
    assert checksum(named) == before
    assert named not in "".join(sample["files"].values())


def test_on_a_filesystem_the_named_device_is_a_file_and_needs_a_size(rig):
    rig.tools = {"fio": {"path": shutil.which("fio")}}
    job = "[a]\nfilename=/dev/absent\nrw=read\nbs=64k\ndirect=1\nrate=80m\n"
    assert "has no size" in rig.sample("fio", job=job, options=RELOCATE)["reason"]
    sample = ok(rig.sample("fio", job=job, options={**RELOCATE, "size": 4 * MIB}))
    assert sample["metrics"]["device_read"] == 4 * MIB


@pytest.mark.parametrize(
    ("lines", "wanted"),
    [
        ("offset=8m\nsize=4m", range(8, 12)),
        ("offset=4m\nsize=2m\nnumjobs=2\noffset_increment=8m", [4, 5, 12, 13]),
        ("offset=75%", range(24, 32)),
        ("offset=28m\nfilesize=30m", [28, 29]),
        ("offset=8m\nsize=2m\n[first-writes]\nrw=write\nzero_buffers\noffset=16m\nsize=2m", [8, 9]),
    ],
)
def test_only_the_range_that_is_read_is_written_first(machine, lines, wanted):
    rig = rig_on(machine)
    job = f"[global]\nbs=64k\ndirect=1\nrate=80m\n[a]\nrw=randread\n{lines}\n"
    sample = ok(rig.sample("fio", job=job))
    assert filled(rig.devices[0]) == list(wanted)
    assert sum(it["read"]["io_bytes"] for it in report(sample)) == len(wanted) * MIB


def test_a_longer_range_adds_only_its_new_part_and_a_trim_has_it_written_again(machine):
    points = [
        {"rw": "read"},
        {"rw": "read", "size": 6 * MIB},
        {"rw": "trim"},
        {"rw": "read", "size": 6 * MIB},
    ]
    rig = rig_on(machine)
    *samples, _ = rig.block("fio", points, options=PACED, matrix={"rw": ["read", "trim"]})
    written = [[it for argv in untimed(ok(each)) for it in argv[-3:-1]] for each in samples]
    first = ["--offset=0", f"--size={4 * MIB}"]
    assert written == [first, [f"--offset={4 * MIB}", f"--size={2 * MIB}"], [], first]
    assert filled(rig.devices[0]) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("pattern", "engine", "depth"),
    [("trim", "psync", 1), ("randtrim", "libaio", 4), ("trimwrite", "psync", 1)],
)
def test_trims_agree_with_fio_and_with_the_device(machine, pattern, engine, depth):
    rig = rig_on(machine)
    sample = ok(rig.sample("fio", options={**PACED, "rw": pattern, "ioengine": engine, "iodepth": depth}))
    (job,), metrics, writes = report(sample), sample["metrics"], pattern == "trimwrite"
    assert metrics["trim_bandwidth"] == pytest.approx(job["trim"]["bw_bytes"], rel=0.001)
    assert metrics["trim_iops"] == pytest.approx(job["trim"]["iops"], rel=0.001)
    assert metrics["iops"] == pytest.approx(job["trim"]["iops"] + job["write"]["iops"], rel=0.001)
    assert (
        metrics["trim_latency_mean"]
        == job["trim"]["clat_ns" if engine == "psync" else "lat_ns"]["mean"] / 1e9
    )
    assert sample["proof"]["trimmed"] == [4 * MIB, 4 * MIB]
    assert metrics["device_written"] == 4 * MIB * writes
    assert filled(rig.devices[0]) == [1, 2, 3] * writes
    assert ("iodepth=4 has no effect" in str(sample["proof"].get("no_effect"))) == (depth > 1)
    assert not sample["flags"]


@pytest.mark.long
@pytest.mark.parametrize(
    ("job", "said"),
    [
        ("[t]\nrw=trim\nloops=2", "fio trimmed 8 MiB in a range of 4 MiB"),
        ("[t]\nrw=trim\n[r]\nstonewall\nrw=read", "[r] may have read blocks that were trimmed"),
        ("[t]\nrw=trim\n[w]\nstonewall\nrw=write\n[r]\nstonewall\nrw=read", ""),
    ],
)
def test_blocks_that_the_job_itself_has_trimmed_are_flagged(machine, job, said):
    flags = ok(rig_on(machine).sample("fio", job=job + "\n", options=PACED))["flags"]
    assert said in flags["trimmed"] if said else not flags


def test_a_job_that_names_no_device_gets_all_of_them(machine):
    rig = rig_on(machine, 2)
    sample = ok(rig.sample("fio", options={**PACED, "rw": "randread", "size": 8 * MIB}))
    assert sample["metrics"]["device_read"] == 8 * MIB
    # fio divides the size among its files.
    assert all(filled(device)[:3] == [1, 2, 3] and len(filled(device)) <= 4 for device in rig.devices)


def test_named_devices_become_those_of_the_stack_in_order(machine):
    rig = rig_on(machine, 2)
    job = "[a]\nfilename=/dev/absent9\nrw=write\noffset=2m\n[b]\nfilename=/dev/absent0\nrw=read\noffset=9m\n"
    ok(rig.sample("fio", job=job, options={**PACED, **RELOCATE}))
    assert [filled(device) for device in rig.devices] == [[2, 3, 4, 5], [9, 10, 11, 12]]


def test_a_job_for_another_number_of_devices_is_skipped(machine):
    sample = rig_on(machine).sample("fio", job="[a]\nfilename=/dev/absent0:/dev/absent1\n", options=RELOCATE)
    assert sample["status"] == "skipped" and "names 2 devices, and this stack has 1" in sample["reason"]


def test_polling_is_skipped_on_a_device_without_poll_queues(machine):
    sample = rig_on(machine).sample("fio", options={**PACED, "ioengine": "pvsync2", "hipri": True})
    assert sample["status"] == "skipped" and "nvme.poll_queues" in sample["reason"]


def test_dd_overwrites_the_start_of_the_device_and_writes_it_first_once(machine):
    options = {"size": 8 * MIB, "create_bs": 4 * MIB}
    points = [{"writers": 2}, {"writers": 1}, {"size": 64 * MIB}]
    first, second, large, _ = rig_on(machine).block("dd", points, options=options)
    assert [len(untimed(ok(it))) for it in (first, second)] == [1, 0]
    assert first["metrics"]["device_written"] == second["metrics"]["device_written"] == 8 * MIB
    assert large["status"] == "skipped" and "the device has 32 MiB" in large["reason"]


READ = 'dd if="$FSRIG_DEVICE" of=/dev/null bs=1M count=4 iflag=direct'


def test_a_command_reads_only_what_was_written_first(machine):
    rig, some = rig_on(machine), {"prewrite_size": 4 * MIB}
    unwritten, first, second, _ = rig.block("command", [{}, some, some], run=READ)
    assert unwritten["status"] == "invalid" and "prewrite_size" in unwritten["reason"]
    assert [len(untimed(ok(it))) for it in (first, second)] == [1, 0]
    assert first["metrics"]["device_read"] == 4 * MIB
    assert filled(rig.devices[0]) == [1, 2, 3]


def test_what_a_script_has_discarded_is_written_again(machine):
    options, after = {"prewrite_size": 4 * MIB}, 'blkdiscard -f "$FSRIG_DEVICE"'
    *samples, _ = rig_on(machine).block("command", [{}, {}], run=READ, options=options, after=after)
    assert ["if=/dev/urandom" in untimed(ok(it))[0][2] for it in samples] == [True, True]


def test_a_command_is_told_of_each_device(machine):
    rig = rig_on(machine, 2)
    run = 'dd if=/dev/urandom of="$FSRIG_DEVICE_2" bs=1M seek=5 count=1 oflag=direct'
    assert not ok(rig.sample("command", run=run))["flags"]
    assert [filled(device) for device in rig.devices] == [[], [5]]


def test_a_command_never_gets_the_device_of_a_filesystem(rig):
    assert "only on a stack of type: none" in rig.sample("command", run=READ)["reason"]
    sample = ok(rig.sample("command", run='echo data >"${FSRIG_DEVICE:-file}"; test -f file'))
    assert "FSRIG_DEVICE" not in sample["commands"][0]["env"]
    assert sh("blkid", "-p", "-sTYPE", "-ovalue", rig.mounted["device"]) == "ext4"


def test_on_a_thin_volume_a_sample_finds_only_the_blocks_that_it_reads(machine, monkeypatch):
    """A loop device stands for the volume, since it also frees what is discarded."""
    monkeypatch.setattr(raw, "_is_thin", lambda context: True, raising=False)
    points = [{"rw": "write", "size": 8 * MIB}, {"rw": "read"}, {"rw": "read"}]
    rig = rig_on(machine)
    *samples, _ = rig.block("fio", points, options=PACED, matrix={"rw": ["read", "write"]})
    assert [len(untimed(ok(it))) for it in samples] == [0, 1, 0]
    assert filled(rig.devices[0]) == [1, 2, 3]
