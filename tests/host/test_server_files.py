"""The raid-server tools that work on files, run for real on a loop device."""

import hashlib
import io
import os
import re
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.linux.devices import Device
from ansible_collections.fsrig.testbed.plugins.module_utils.tools import cached, extents
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.base import Skipped
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.files import barriers
from ansible_collections.fsrig.testbed.plugins.module_utils.units import KIB, MIB

from tests.support.server import traced

FILES = {"size": 8 * MIB, "files": 4}


@pytest.fixture
def archive(tmp_path):
    """Fifty files of 8 KiB, an empty one, and a link out of the tree."""
    path = tmp_path / "a tree's $(archive).tar.gz"
    with tarfile.open(path, "w:gz") as tar:
        for index in range(51):
            member = tarfile.TarInfo(f"tree/{index % 5}/file {index}")
            member.size = 8 * KIB if index else 0
            tar.addfile(member, io.BytesIO(os.urandom(member.size)))
        link = tarfile.TarInfo("tree/link")
        link.type, link.linkname = tarfile.SYMTYPE, "/etc/passwd"
        tar.addfile(link)
    return path


def test_a_fragment_ends_only_where_the_next_extent_lies_elsewhere():
    runs = [(0, 100, 10), (10, 110, 10), (50, 120, 10), (60, 500, 10), (70, 130, 10)]
    assert extents.count_fragments(extents.Extent(*each) for each in runs) == 3


@pytest.mark.root
@pytest.mark.parametrize("rig", ["ext4", "xfs"], indirect=True)
def test_the_extent_map_is_read_whole_even_before_a_sync(rig):
    path = Path(rig.mounted["scratch"], "sparse")
    offsets = [index * MIB for index in range(300)]
    with path.open("wb") as stream:
        stream.truncate(300 * MIB)
        for offset in offsets:
            os.pwrite(stream.fileno(), b"x" * 4096, offset)
    assert [extent.logical for extent in extents.extents_of(path)] == offsets


@pytest.mark.root
def test_mkfs_reports_the_blocks_own_and_is_skipped_without_one(rig):
    assert rig.sample("mkfs")["metrics"] == {"mkfs_time": rig.mounted["mkfs_seconds"], "space_used": 0}
    rig.mounted["mkfs_seconds"] = None
    assert rig.sample("mkfs")["status"] == "skipped"


@pytest.mark.root
@pytest.mark.parametrize("rig", ["xfs", "ext4", "ext3", "btrfs"], indirect=True)
def test_fsck_and_untar_read_the_tree_from_the_device(rig, archive):
    check, untar = (rig.sample(tool, options={"archive": str(archive)}) for tool in ("fsck", "untar"))
    for sample in (check, untar):
        assert sample["status"] == "ok", sample["reason"]
        assert sample["proof"]["archive_sha256"] == hashlib.sha256(archive.read_bytes()).hexdigest()
        assert (sample["proof"]["files"], sample["proof"]["bytes"]) == (51, 400 * KIB)
        assert not sample["flags"]
    assert check["metrics"]["device_read"] > 0
    assert untar["metrics"]["device_read"] >= 400 * KIB
    assert untar["metrics"]["device_written"] >= 400 * KIB
    assert 1 <= untar["metrics"]["fragments"] <= untar["metrics"]["extents"] <= 2


@pytest.mark.root
def test_a_warm_cat_that_went_to_the_device_is_flagged(rig, archive, tmp_path, monkeypatch):
    (tmp_path / "cat").write_text(
        '#!/bin/sh\nfor file; do dd if="$file" iflag=direct bs=8k status=none; done\n'
    )
    (tmp_path / "cat").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert list(rig.sample("untar", options={"archive": str(archive)})["flags"]) == ["evicted"]


@pytest.mark.root
def test_a_missing_or_cut_archive_fails_the_sample(rig, archive):
    archive.write_bytes(archive.read_bytes()[:100000])
    assert "unexpected end of file" in rig.sample("untar", options={"archive": str(archive)})["reason"]
    archive.unlink()
    assert "is not on this host" in rig.sample("untar", options={"archive": str(archive)})["reason"]


@pytest.mark.root
def test_untar_syncs_the_target_between_unpacking_and_reading(rig, archive, tmp_path):
    _, calls = traced(rig, tmp_path / "log", "execve,syncfs", "untar", archive=str(archive))
    steps = [Path(text.split('"')[1]).name if name == "execve" else name for name, text in calls]
    steps = list(dict.fromkeys(steps[steps.index("tar") :]))
    assert steps[:5] == ["tar", "sync", "syncfs", "find", "cat"]


@pytest.mark.root
@pytest.mark.parametrize("access", ["sequential", "random", "sparse"])
@pytest.mark.parametrize("mode", ["normal", "sync"])
def test_fileio_makes_the_writes_and_syncs_that_it_claims(rig, tmp_path, access, mode):
    options = {**FILES, "bs": 32 * KIB, "requests": 256, "access": access, "mode": mode}
    sample, calls = traced(rig, tmp_path / "log", "pwrite64,pread64,fsync", "sysbench-fileio", **options)
    calls = [(name, re.search(r"test_file\.\d+", text)[0]) for name, text in calls if "test_file" in text]
    calls = calls[[name for name, _ in calls].index("pwrite64") :]
    letters = "".join({"pwrite64": "w", "fsync": "s", "pread64": "r"}[name] for name, _ in calls)
    writes = "ws" * 256 if mode == "sync" else ("w" * 100 + "ssss") * 2 + "w" * 56 + "ssss"
    passes = {"sequential": 1, "random": 2, "sparse": 0}[access]
    assert re.fullmatch(f"{writes}s{{0,4}}r{{{256 * passes}}}", letters)
    if mode == "sync":
        assert [path for _, path in calls[0:512:2]] == [path for _, path in calls[1:512:2]]
    assert ("read_bandwidth" in sample["metrics"]) == bool(passes)


@pytest.mark.root
def test_random_writes_fragment_sparse_files_and_leave_written_ones_alone(rig):
    points = [{"access": "random"}, {"access": "sparse"}]
    written, sparse, _ = rig.block("sysbench-fileio", points, options={**FILES, "requests": 400})
    assert written["metrics"]["extents"] < 5
    assert sparse["metrics"]["extents"] > 50
    assert written["metrics"]["warm_read_hits"] > 90
    assert "cached" not in written["flags"]


@pytest.mark.root
def test_reads_that_come_round_to_the_same_blocks_are_flagged(rig):
    sample = rig.sample(
        "sysbench-fileio", options={"size": MIB, "files": 1, "access": "random", "requests": 2000}
    )
    assert "the cache served the rest" in sample["flags"]["cached"]


def test_dax_reads_pass_no_device_counter_and_are_not_flagged():
    context, window = SimpleNamespace(flags={}), SimpleNamespace(counts_traffic=False, device_read=0)
    cached.flag_cached(context, "A read", window, asked=MIB)
    cached.flag_in_memory(context, window, size=MIB, lookups=100)
    assert not context.flags


@pytest.mark.root
@pytest.mark.slow
@pytest.mark.parametrize("mode", ["normal", "sync"])
def test_bonnie_syncs_each_create_and_delete_only_in_sync_mode(rig, tmp_path, mode):
    _, calls = traced(rig, tmp_path / "log", "fsync", "bonnie", size=0, files=1024, mode=mode)
    syncs = sum("/Bonnie." in text for _, text in calls)
    # Two passes of creates and two of deletes.
    assert syncs >= 4 * 1024 if mode == "sync" else syncs < 10


@pytest.mark.root
@pytest.mark.slow
def test_bonnie_syncs_the_writes_of_its_seeks_and_a_small_file_is_flagged(rig, tmp_path):
    options = {"size": 8 * MIB, "files": 0, "seeks": 1000, "mode": "sync"}
    sample, calls = traced(rig, tmp_path / "log", "fsync", "bonnie", **options)
    # A tenth of the seeks write. None of the 2,048 block writes is synced.
    assert 50 < sum("/Bonnie." in text for _, text in calls) < 200
    assert "cached" in sample["flags"]


@pytest.mark.root
@pytest.mark.parametrize(
    ("tool", "options"),
    [("bonnie", {"files": 0}), ("sysbench-fileio", {"files": 1, "bs": MIB})],
)
def test_a_full_target_fails_the_sample(rig, tool, options):
    filler = Path(rig.mounted["scratch"], "filler")
    with filler.open("wb") as stream:
        space = os.statvfs(filler)
        os.posix_fallocate(stream.fileno(), 0, space.f_bavail * space.f_frsize - 8 * MIB)
    sample = rig.sample(tool, options={**options, "size": 128 * MIB})
    assert (sample["status"], sample["metrics"]) == ("failed", {})


@pytest.mark.root
def test_barriers_are_left_alone_on_the_control_node(rig):
    sample = rig.sample("barriers", options=FILES)
    assert (sample["status"], sample["commands"]) == ("skipped", [])
    assert "control node" in sample["reason"]


def test_barriers_are_switched_only_on_a_whole_device_that_has_them(tmp_path):
    (tmp_path / "queue").mkdir()
    switch = tmp_path / "queue/write_cache"
    switch.write_text("write back\n")
    assert barriers.cache_switch(Device(tmp_path)) == switch
    switch.write_text("write through\n")
    with pytest.raises(Skipped, match="no volatile write cache"):
        barriers.cache_switch(Device(tmp_path))
    (tmp_path / "partition").write_text("1\n")
    with pytest.raises(Skipped, match="rest of its disk"):
        barriers.cache_switch(Device(tmp_path))
