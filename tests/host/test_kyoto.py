import re
import subprocess

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.process import run
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.base import SampleError
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.databases import kyoto
from ansible_collections.fsrig.testbed.plugins.module_utils.units import MIB

from tests.support.micro import captured, cut_short, system_calls
from tests.support.tools import installed

WITHOUT_DAX = {"PMEM_IS_PMEM_FORCE": "1"}

# Stands in for persistent memory: only what is persisted reaches the file $SURVIVOR.
SURVIVOR = """
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void pmem_persist(const char *address, size_t size)
{
    static unsigned long start, end;
    static int file;
    if (!file) {
        FILE *maps = fopen("/proc/self/maps", "r");
        while (fscanf(maps, "%lx-%lx%*[^\\n]", &start, &end) == 2 && end <= (unsigned long)address)
            continue;
        file = open(getenv("SURVIVOR"), O_WRONLY | O_CREAT, 0644);
    }
    pwrite(file, address, size, (unsigned long)address - start);
}
"""


@pytest.fixture
def program():
    return installed("kyoto-set")["kyoto-set"]["path"]


@pytest.mark.parametrize(("name", "share"), [("kyoto-set-huge.json", 1), ("kyoto-set-small.json", 0)])
def test_tells_the_page_size_from_the_faults(name, share):
    outcome = kyoto.parse(captured(name))
    assert (outcome.version, outcome.records, outcome.huge_share) == ("1.2.79", 20, share)


@pytest.mark.parametrize(("faults", "share"), [(4, 1), (9, 1), (515, 0.75), (1537, 0.25), (2050, 0)])
def test_one_stretch_of_small_pages_is_seen_and_stray_faults_are_not(faults, share):
    assert kyoto.Outcome("", 1, 1.0, 8 * MIB, faults).huge_share == share


def test_output_cut_short_or_a_failure_gives_no_value():
    for text in [*cut_short(captured("kyoto-set-huge.json")), captured("kyoto-set-failed.txt")]:
        with pytest.raises(SampleError, match="no complete result"):
            kyoto.parse(text)


def from_the_first_set(calls):
    """Without descriptors and addresses. A SET begins by growing the file, just before its msync."""
    first = [name for name, _ in calls].index("msync") - 1
    return [(name, arguments.partition(", ")[2]) for name, arguments in calls[first:]]


@pytest.mark.slow
def test_msync_makes_the_calls_of_kyoto_cabinets_own_test(program, tmp_path):
    names = "msync,fsync,fdatasync,ftruncate,pwrite64"
    ours = from_the_first_set(system_calls([program, tmp_path / "ours", "msync", 5], names))
    stock = system_calls(["kchashtest", "order", "-set", "-oas", tmp_path / "stock", 5], names)
    assert [name for name, _ in ours[:20]] == ["ftruncate", "msync", "ftruncate", "fsync"] * 5
    assert ours[1][1].endswith("MS_SYNC")
    assert ours[:20] == from_the_first_set(stock)
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "stock").read_bytes()


def test_pmem_persist_makes_no_call_for_a_set(program, tmp_path):
    few, many = (
        [
            name
            for name, _ in system_calls([program, tmp_path / str(n), "pmem_persist", n], "all", WITHOUT_DAX)
        ]
        for n in (1, 1000)
    )
    assert "msync" not in many
    assert [name for name in many if name != "read"] == [name for name in few if name != "read"]


def test_what_pmem_persist_persists_is_the_whole_database(program, tmp_path):
    library, database, survivor = tmp_path / "survivor.so", tmp_path / "database", tmp_path / "survivor"
    run(["cc", "-shared", "-fPIC", "-x", "c", "-o", library, "-"], stdin=SURVIVOR)
    env = {**WITHOUT_DAX, "LD_PRELOAD": str(library), "SURVIVOR": str(survivor)}
    # Enough records for some to share a bucket.
    subprocess.run([program, database, "pmem_persist", "5000"], env=env, check=True)
    assert survivor.read_bytes() == database.read_bytes()
    assert re.search(
        r"^5000 records were checked", run(["kchashmgr", "check", survivor]).stdout, re.MULTILINE
    )


def test_pmem_persist_refuses_a_file_without_dax(program, tmp_path):
    done = run([program, tmp_path / "database", "pmem_persist", 1], ok=(1,))
    assert "needs a file with DAX" in done.stderr


def test_a_file_with_content_is_left_alone(program, tmp_path):
    (tmp_path / "notes").write_bytes(bytes(10_000) + b"mine")
    assert "not empty" in run([program, tmp_path / "notes", "msync", 1], ok=(1,)).stderr
    assert (tmp_path / "notes").read_bytes() == bytes(10_000) + b"mine"


@pytest.mark.root
def test_is_skipped_without_dax(rig):
    sample = rig.sample("kyotocabinet", {"records": 1})
    assert sample["status"] == "skipped"
    assert "without DAX" in sample["reason"]
