"""Finding a target's region, and what preflight says of it."""

import shutil

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.files import write_json
from ansible_collections.fsrig.testbed.plugins.module_utils.targets.pmem import Pmem, fsdax
from ansible_collections.fsrig.testbed.plugins.module_utils.targets.pmem.specs import (
    namespace_spec,
    namespace_specs,
)

from tests.support.pmem import GIB, pmem


def problems(server, *targets):
    return Pmem.role_problems(targets, server.params)


def test_a_socket_is_found_where_the_names_are_crossed(server):
    server.namespace(server.region(0, node=1, modules=[1], optane=False), block="pmem0")
    server.namespace(server.region(1, node=0, modules=[2], optane=False), block="pmem1")
    found = server.describe(pmem(socket=0))
    assert (found["device"], server.region_of(pmem(socket=0)), found["numa_node"]) == (
        "/dev/pmem1",
        "region1",
        0,
    )
    assert (found["size"], found["persistence_domain"]) == (252 * GIB - 2 * 1024**2, "memory_controller")


def test_a_socket_is_not_its_numa_node_under_sub_numa_clustering(server):
    for node, socket in ((1, 0), (2, 1), (3, 1)):
        server.node(node, socket)
    server.namespace(server.region(0, node=2, modules=[1], optane=False))
    assert server.describe(pmem(socket=1))["numa_node"] == 2
    assert server.describe(pmem(socket=2))["device"] is None


def test_a_region_without_a_numa_node_is_on_the_only_socket(server):
    server.namespace(server.region(0, node=-1, modules=[1], optane=False))
    assert server.describe(pmem())["device"] is None
    server.node(1, socket=0)
    assert server.describe(pmem())["numa_node"] is None


def test_a_named_region_is_followed_when_a_boot_renames_it(server):
    def boot(handles):
        for number, handle in enumerate(handles):
            server.namespace(server.region(number, modules=[handle]), block=f"pmem{number}")

    boot([0x0001, 0x1001])
    fsdax.provide(namespace_specs([pmem(region="region0")]), server.params, check_mode=False)
    shutil.rmtree(server.sys / "devices/ACPI.NFIT")
    boot([0x1001, 0x0001])
    assert server.describe(pmem(region="region0"))["device"] == "/dev/pmem1"
    assert server.describe(pmem("other", region="region0"))["device"] == "/dev/pmem0"


@pytest.mark.parametrize(
    "namespace", [{"map": "dev"}, {"mode": "raw"}, {"mode": "sector"}, {"mode": "disabled"}, {"size": GIB}]
)
def test_a_namespace_that_is_not_as_asked_is_only_predicted(server, namespace):
    server.namespace(server.region(0, modules=[1]), **namespace)
    assert server.describe(pmem())["device"] is None
    assert server.describe(pmem())["size"] == 252 * GIB


def test_a_memmap_region_is_found_by_its_range_and_never_by_socket(server):
    region = server.region(0, labels=False, provider="e820", size=GIB, resource=hex(4 * GIB))
    server.namespace(region, "memmap", block="pmem0")
    write_json(server.state_dir / "memmap.json", {"fake": [4 * GIB, 5 * GIB]})
    assert server.describe({"name": "fake", "kind": "memmap"})["device"] == "/dev/pmem0"
    assert "has only region0 (1 GiB, from memmap)" in problems(server, pmem())[0]


def test_two_regions_on_a_socket_need_a_module(server):
    server.namespace(server.region(0, modules=[0x001]))
    server.namespace(server.region(1, modules=[0x101]))
    (problem,) = problems(server, pmem(interleaved=False))
    assert "region1 (252 GiB, socket 0, module 0x0101)" in problem
    chosen = pmem(interleaved="no", module="0x0101")
    assert problems(server, chosen) == []
    assert server.region_of(chosen) == "region1"


def test_a_host_without_persistent_memory_is_pointed_to_memmap(server):
    assert "kind: memmap" in problems(server, pmem())[0]


def test_regions_that_are_yet_to_come_are_no_problem(server):
    server.module(0x0001)
    assert problems(server, pmem(), {"name": "fake", "kind": "memmap", "size": GIB}) == []


def test_every_problem_is_listed_at_once(server):
    server.namespace(server.region(0, modules=[1]))
    found = problems(server, pmem("a"), pmem("b", region=0), pmem("c", socket=3), pmem("d", map="ram"))
    assert [text.split('"')[1] for text in found] == ["d", "a", "c"]
    assert 'target "a" and target "b" are both region0' in found[1]


def test_dram_must_hold_the_page_maps_of_all_new_namespaces(server):
    server.free_dram(20 * GIB)
    for socket in (0, 1):
        server.region(socket, modules=[socket << 12], size=1024 * GIB)
    server.give_up_free_space()
    assert problems(server, pmem("a"), pmem("b", socket=1, map="dev")) == []
    (problem,) = problems(server, pmem("a"), pmem("b", socket=1))
    assert "32 GiB of DRAM" in problem
    assert "map: dev" in problem


def test_dram_is_not_asked_for_a_namespace_that_exists(server):
    server.free_dram(GIB)
    server.namespace(server.region(0, modules=[1]))
    assert problems(server, pmem()) == []


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"pfn_seed": ""}, "CONFIG_NVDIMM_PFN"),
        ({"read_only": 1}, "is read-only"),
        ({"available_size": 0}, "neither a namespace nor free space"),
    ],
)
def test_a_region_that_cannot_take_a_namespace(server, files, words):
    server.region(0, modules=[1], **files)
    (problem,) = problems(server, pmem())
    assert words in problem


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"socket": None}, "needs either socket or region"),
        ({"socket": 0, "region": "region0"}, "needs either socket or region"),
        ({"socket": "left"}, "has socket: left"),
        ({"socket": -1}, "has socket: -1"),
        ({"memory_mode": 100}, "from 0 to 99"),
        ({"interleaved": "maybe"}, "true or false"),
        ({"region": "region0", "memory_mode": 10}, "goes with socket"),
    ],
)
def test_wrong_settings(settings, words):
    with pytest.raises(FsrigError, match=words):
        namespace_spec(pmem(**settings))


def test_settings_as_people_type_them():
    typed = pmem(kind="PMEM", socket="1", map="DEV", interleaved="off", module="0x1001", memory_mode="25%")
    assert namespace_spec(typed) == namespace_spec(
        pmem(socket=1, map="dev", interleaved=False, module=4097, memory_mode=25)
    )
