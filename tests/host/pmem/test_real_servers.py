"""What servers with real modules do: hide capacity, contradict themselves, refuse goals, boot slowly."""

import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import nvdimm, topology
from ansible_collections.fsrig.testbed.plugins.module_utils.targets.pmem import Pmem, layouts, namespaces

from tests.host.pmem.test_goals import APART, CREATE, DELETE, INTERLEAVED, MEMORY_MODE, fit, provide, refusal
from tests.support.pmem import GIB, pmem, write

REAL_IPMCTL = shutil.which("ipmctl")
SERIES_200 = {"0x0001": {"FWVersion": "02.02.00.1553"}}
WARNING = "WARNING! The memory mode size is under the recommended ratio of 1:4"


@pytest.mark.parametrize("health", ["Error", "Unknown"])
def test_a_region_that_the_kernel_was_not_given_counts_as_data(server, health):
    fit(server, {**INTERLEAVED, "health": health})
    server.params["retry"] = True
    message = refusal(server)
    assert f"cannot be looked at: ipmctl shows its region of 504 GiB as {health}" in message
    assert message in Pmem.role_problems([pmem()], server.params)
    assert provide(server, pmem(socket=1))["pending"]


def test_a_pending_goal_does_not_make_a_broken_region_safe(server):
    # ipmctl shows it as Pending.
    fit(server, {**APART, "health": "Error"}, goal=INTERLEAVED)
    assert "disagree about socket 0" in refusal(server)


@pytest.mark.parametrize("status", ["Broken interleave", "Bad configuration", "Unsupported"])
def test_modules_that_the_bios_has_not_mapped_count_as_data(server, status):
    fit(server, modules={"0x0101": {"ConfigurationStatus": f"Failed - {status}"}})
    assert f'cannot be looked at: the configuration of 0x0101 is "Failed - {status}"' in refusal(server)


@pytest.mark.parametrize("free", [0, 100 * GIB])
def test_capacity_that_is_neither_free_nor_in_a_namespace_counts_as_data(server, free):
    fit(server, APART)
    write(server.regions[1], available_size=free)
    assert f"(region1) has {126 - free // GIB} GiB that is neither free nor" in refusal(server)


@pytest.mark.root
def test_an_ipmctl_that_sees_no_regions_destroys_nothing_even_with_consent(server):
    fit(server, APART, version="02.00.00.3709")
    server.namespace(server.regions[0], block=server.block("home"))
    server.params["erase"] = re.findall(r"erase-\w+", refusal(server))
    server.set_ipmctl(modules=SERIES_200)
    assert "ipmctl shows 4 Optane modules with no region, and the kernel 4" in refusal(server)


def test_an_ipmctl_that_cannot_see_the_new_layout_does_not_blame_the_bios(server):
    fit(server, MEMORY_MODE, version="02.00.00.3709", modules=SERIES_200)
    provide(server)
    server.reboot()
    message = refusal(server)
    assert "a 4-way region of 504 GiB" in message
    assert "BIOS" not in message


@pytest.mark.parametrize("lost", ["region0", "nmem1", "*"])
def test_a_kernel_that_sees_less_than_ipmctl_stops_the_run(server, lost):
    fit(server, APART)
    for link in list(server.sys.glob(f"bus/nd/devices/{lost}")):
        link.unlink()
    assert "disagree about socket 0" in refusal(server)


def test_the_stand_in_serves_a_vm_whose_nvdimms_are_not_optane(server):
    fit(server, {"interleaved": True, "memory_mode": 50}, count=6)
    for link in list(server.sys.glob("bus/nd/devices/*")):
        link.unlink()
    server.region(7, modules=[2], optane=False, size=576 * 1024**2)
    assert provide(server)["pending"]
    write(server.folder, boot_id="another")
    assert not provide(server)["pending"]


@pytest.mark.root
@pytest.mark.parametrize(
    ("state", "words"),
    [
        ({"platform": {"AllowedVolatileMode": "1LM"}}, "Error 113"),
        ({"platform": {"PlatformConfigSupported": "0"}}, "does not let ipmctl configure"),
        ({"platform": {"ModesSupported": "1LM, 2LM"}}, "not App Direct"),
        ({"platform": {"Restriction": "BIOS only"}}, "locked the modules' configuration (BIOS only)"),
        ({"modules": {"0x0101": {"MixedSKU": "1"}}}, "mixed SKUs"),
        ({"modules": {"0x0101": {"PopulationViolation": "Yes"}}}, "would leave out 0x0101"),
    ],
)
def test_a_goal_that_is_not_possible_costs_no_namespace(server, state, words):
    fit(server, INTERLEAVED, **state)
    server.namespace(server.regions[0], block=server.block())
    assert words in refusal(server, pmem(memory_mode=50))
    assert words in Pmem.role_problems([pmem(memory_mode=50)], server.params)[0]


@pytest.mark.root
def test_a_goal_that_replaces_a_pending_one_is_tried_before_a_namespace_goes(server):
    fit(server, INTERLEAVED, goal=APART, platform={"AllowedVolatileMode": "1LM"})
    server.namespace(server.regions[0], block=server.block())
    with pytest.raises(FsrigError, match="Error 113"):
        provide(server, pmem(memory_mode=50))
    assert (server.goal_commands, server.ndctl_commands) == ([DELETE], [])


@pytest.mark.root
def test_warnings_come_with_the_request_for_consent_and_again_before_a_namespace_goes(server):
    fit(server, APART, warnings=[WARNING])
    server.namespace(server.regions[0], block=server.block("home"))
    notes = [f"ipmctl warns of the goal for socket 0: {WARNING}"]
    message = refusal(server)
    assert notes[0] in message
    assert Pmem.role_problems([pmem()], server.params)[:1] == notes
    server.params.update(erase=[*server.params["erase"], *re.findall(r"erase-\w+", message)], pause=True)
    assert provide(server, check_mode=True)["notes"] == notes
    result = provide(server)
    assert (result["paused"], result["changed"], result["notes"]) == (True, False, notes)
    assert (server.goal_commands, server.ndctl_commands) == ([], [])
    server.params["pause"] = False
    assert provide(server)["pending"]


@pytest.mark.parametrize(
    ("status", "cause"),
    [("Partially supported", "ratio to DRAM"), ("Bad configuration", "more than the processor can map")],
)
def test_a_failed_goal_is_explained_by_the_modules_status(server, status, cause):
    fit(server, MEMORY_MODE, bios="fails", failure=f"Failed - {status}")
    provide(server)
    server.reboot()
    assert re.search(f'did not apply the goal.*"Failed - {status}".*{cause}', refusal(server))


def test_no_file_is_left_in_the_working_folder(server, monkeypatch):
    fit(server, version="02.00.00.3885")
    write(server.folder / "home")
    monkeypatch.chdir(server.folder / "home")
    provide(server)
    layouts.withdraw(server.params, check_mode=False)
    assert list(Path().iterdir()) == []


@pytest.mark.root
@pytest.mark.skipif(not REAL_IPMCTL, reason="needs ipmctl")
@pytest.mark.skipif(Path("/sys/firmware/acpi/tables/NFIT").exists(), reason="would lay out real modules")
def test_the_real_ipmctl_accepts_the_syntax_of_every_command(server):
    def real(command):
        argv = [REAL_IPMCTL, *command.split()]
        return subprocess.run(argv, input="n\n", capture_output=True, text=True, cwd=server.folder)

    if "No PMem modules" not in real("show -dimm").stdout:
        pytest.skip("ipmctl must have no modules to act on")
    fit(server, {**INTERLEAVED, "health": "Error"})
    advice = re.findall(r"`ipmctl (.*?)`", refusal(server))
    fit(server, goal=MEMORY_MODE)
    provide(server, pmem("a"), pmem("b", socket=1, interleaved=False, module=0x1001, memory_mode=25))
    layouts.withdraw(server.params, check_mode=False)
    commands = {*server.ipmctl["calls"], *advice}
    assert {CREATE, CREATE.replace("-f ", ""), DELETE, "version"} < commands
    assert [command for command in commands if real(command).returncode not in (0, 1)] == []
    assert real("show -dimm -o nvmxml").returncode == 201


def test_regions_are_listed_only_once_the_bus_has_been_probed(server):
    flag = server.sys / "bus/nd/devices/ndbus0/wait_probe"
    write(flag.parent)
    os.mkfifo(flag)

    def probe():
        with flag.open("w"):
            server.region(0, modules=[1])

    threading.Thread(target=probe, daemon=True).start()
    assert [region.name for region in nvdimm.regions()] == ["region0"]


def test_regions_are_listed_only_once_udev_has_loaded_the_drivers(server):
    region = server.region(0, modules=[1])
    link = server.sys / "bus/nd/devices/region0"
    link.unlink()
    write(server.folder / "bin", udevadm=f'#!/bin/sh\ntest "$1" = settle && ln -s {region} {link}')
    (server.folder / "bin/udevadm").chmod(0o755)
    assert [region.name for region in nvdimm.regions()] == ["region0"]


def pinned(server, nodes, chosen=""):
    """For a target on socket 1, of two sockets with four cores each."""
    cpus = [{"cpu": cpu, "core": cpu, "socket": cpu // 4, "node": cpu * nodes // 8} for cpu in range(8)]
    facts = server.describe(pmem(socket=1))
    return topology.pin(cpus, facts["numa_node"], chosen, facts["socket"])


@pytest.mark.parametrize(
    ("nodes", "node"),
    [(2, 1), (4, 2), (2, -1), (1, 0), (2, 3)],
    ids=["plain", "sub-NUMA clustering", "no node", "NUMA off", "a node without CPUs"],
)
def test_a_sockets_target_gets_the_sockets_cores(server, nodes, node):
    server.namespace(server.region(0, node=node, modules=[0x1001]))
    assert pinned(server, nodes) == [4, 5, 6, 7]


def test_a_node_on_another_socket_than_the_modules_stops_the_run_and_the_remedy_works(server):
    server.namespace(server.region(0, node=0, modules=[0x1001]))
    with pytest.raises(FsrigError, match=r"on socket 1, but .* node 0.*Update the BIOS") as raised:
        pinned(server, 2)
    assert pinned(server, 2, str(raised.value).partition("cpu_list=")[2]) == [4, 5, 6, 7]


def test_a_disk_or_array_on_namespaces_has_their_socket(server):
    for number, handle in enumerate([0x1001, 0x1101, 0x0001]):
        server.namespace(server.region(number, node=0, modules=[handle]), block=f"pmem{number}")
    assert namespaces.socket_under(["/dev/pmem0", "/dev/pmem1"]) == 1
    assert namespaces.socket_under(["/dev/pmem0", "/dev/pmem2"]) is None
