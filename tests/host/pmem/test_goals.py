"""The ipmctl role's logic, against the stand-in run as a program."""

import re
import subprocess

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.targets import provision
from ansible_collections.fsrig.testbed.plugins.module_utils.targets.pmem import (
    Pmem,
    goals,
    ipmctl,
    layouts,
)
from ansible_collections.fsrig.testbed.plugins.module_utils.targets.pmem.specs import namespace_specs

from tests.support.pmem import GIB, pmem

INTERLEAVED = {"interleaved": True, "memory_mode": 0}
APART = {"interleaved": False, "memory_mode": 0}
MEMORY_MODE = {"interleaved": True, "memory_mode": 100}
CREATE = "create -f -goal -socket 0 MemoryMode=0 PersistentMemoryType=AppDirect"
DELETE = "delete -goal -socket 0"


def fit(server, layout=None, goal=None, other_goal=None, count=4, **state):
    """Socket 0 as described, and socket 1 as delivered."""
    sockets = {
        0: {"modules": count, "layout": layout, "goal": goal},
        1: {"modules": count, "layout": MEMORY_MODE, "goal": other_goal},
    }
    server.install_ipmctl(sockets, **state)
    server.give_up_free_space()


def provide(server, *targets, check_mode=False):
    return layouts.provide(namespace_specs(targets or [pmem()]), server.params, check_mode)


def refusal(server, *targets):
    before = server.goal_commands
    with pytest.raises(FsrigError) as raised:
        provide(server, *targets)
    assert (server.goal_commands, server.ndctl_commands) == (before, [])
    return str(raised.value)


@pytest.mark.parametrize("layout", [None, MEMORY_MODE, APART])
def test_a_goal_is_made_for_the_targets_socket_alone_and_verified_after_a_reboot(server, layout):
    fit(server, layout)
    assert "socket 0: interleaved App Direct" in provide(server)["pending"]
    server.reboot()
    result = provide(server)
    assert (result["changed"], result["pending"]) == (False, "")
    assert server.goal_commands == [CREATE]
    assert server.ipmctl["sockets"]["1"]["layout"] == MEMORY_MODE


@pytest.mark.parametrize(
    ("settings", "properties"),
    [
        (
            {"interleaved": False, "module": 0x101},
            "MemoryMode=0 PersistentMemoryType=AppDirectNotInterleaved",
        ),
        ({"memory_mode": 25}, "MemoryMode=25 PersistentMemoryType=AppDirect"),
        ({"memory_mode": 5}, "MemoryMode=5 PersistentMemoryType=AppDirect"),
    ],
)
def test_other_layouts(server, settings, properties):
    fit(server, INTERLEAVED)
    provide(server, pmem(**settings))
    server.reboot()
    assert not provide(server, pmem(**settings))["pending"]
    assert server.goal_commands == [f"create -f -goal -socket 0 {properties}"]


@pytest.mark.parametrize("count", [1, 4])
def test_a_layout_that_fits_is_left_alone_though_a_lone_module_shows_as_not_interleaved(server, count):
    fit(server, INTERLEAVED, count=count)
    assert not provide(server)["changed"]
    assert server.goal_commands == []


def test_less_capacity_than_asked_is_accepted_once_ipmctl_has_said_that_there_is_no_more(server):
    fit(server, INTERLEAVED, reserved=40)
    provide(server)
    server.reboot()
    assert not provide(server)["pending"]
    assert server.goal_commands == [CREATE]


def test_check_mode_names_the_goal_and_makes_none(server):
    fit(server)
    result = provide(server, check_mode=True)
    assert result["changes"] == [f"ipmctl {CREATE}"]
    assert result["pending"]
    assert server.goal_commands == []
    assert not server.state_dir.exists()


def test_no_modules_is_no_error(server):
    server.install_ipmctl({})
    server.region(0, modules=[1], optane=False)
    assert provide(server) == {
        "changed": False,
        "changes": [],
        "needs_tool": False,
        "pending": "",
        "notes": [],
    }


@pytest.mark.parametrize("optane", [True, False])
def test_ipmctl_is_wanted_only_for_optane(server, optane):
    server.module(1, optane)
    assert provide(server)["needs_tool"] is optane
    assert provide(server, check_mode=True)["changed"] is optane


def test_an_ipmctl_that_finds_none_of_the_modules_stops_all_but_a_named_region(server):
    server.install_ipmctl({})
    server.region(0, modules=[1])
    assert "ipmctl shows 0 Optane modules with no region, and the kernel 1" in refusal(server)
    assert "finds none of the Optane modules" in provide(server, pmem(region="region0"))["notes"][0]


@pytest.mark.root
@pytest.mark.parametrize("goal", [None, INTERLEAVED])
def test_namespaces_in_the_way_go_only_with_consent_and_only_on_the_targets_socket(server, goal):
    fit(server, APART, goal)
    server.namespace(server.regions[0], block=server.block("home"))
    server.namespace(server.region(9, node=1, modules=[0x1001]), block=server.block("mail"))
    message = refusal(server)
    assert 'labelled "home"' in message
    assert Pmem.role_problems([pmem()], server.params) == [message]
    server.params["erase"] += re.findall(r"erase-\w+", message)
    assert provide(server)["pending"]
    assert server.ndctl_commands == ["ndctl destroy-namespace --force namespace0.0"]


@pytest.mark.root
@pytest.mark.parametrize("has_tool", [True, False])
def test_preflight_guards_data_that_ipmctl_would_not_see_for_lack_of_labels(server, has_tool):
    if has_tool:
        fit(server, APART)
    server.module(0x101)
    server.namespace(server.region(0, modules=[1], labels=False, size=126 * GIB), block=server.block("home"))
    (problem,) = Pmem.role_problems([pmem()], server.params)
    assert 'labelled "home"' in problem


def test_preflight_knows_the_dram_that_a_coming_region_needs(server):
    fit(server)
    server.free_dram(4 * GIB)
    (problem,) = Pmem.role_problems([pmem()], server.params)
    assert "7.9 GiB of DRAM" in problem


def test_preflight_goes_by_the_size_that_a_region_will_have(server):
    fit(server, {"interleaved": True, "memory_mode": 75})
    assert Pmem.sizes_to_come([pmem()], server.params)["fast"] > 500 * GIB


def test_a_goal_spares_nvdimms_of_another_make(server):
    fit(server)
    server.namespace(server.region(0, modules=[0x121], optane=False), "devdax")
    assert provide(server, check_mode=True)["changes"] == [f"ipmctl {CREATE}"]


def test_a_goal_is_withdrawn_though_the_run_died_as_it_was_made(server, monkeypatch):
    def call_and_die(command, call=ipmctl.call, **options):
        done = call(command, **options)
        if "-f" in command:
            raise KeyboardInterrupt
        return done

    fit(server)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ipmctl, "call", call_and_die)
        provide(server)
    layouts.withdraw(server.params, check_mode=False)
    assert server.goal_commands == [CREATE, DELETE]


def test_a_pending_goal_that_fits_only_waits_for_its_reboot(server):
    fit(server)
    results = [provide(server) for _ in range(2)]
    assert [(one["changed"], bool(one["pending"])) for one in results] == [(True, True), (False, True)]
    assert server.goal_commands == [CREATE]


@pytest.mark.parametrize(("layout", "commands"), [(None, [DELETE, CREATE]), (INTERLEAVED, [DELETE])])
def test_a_pending_goal_for_another_layout_is_withdrawn(server, layout, commands):
    fit(server, layout, goal=MEMORY_MODE)
    assert bool(provide(server)["pending"]) == (CREATE in commands)
    assert server.goal_commands == commands


def test_a_reboot_must_not_apply_a_goal_on_another_socket(server):
    fit(server, other_goal=INTERLEAVED)
    assert "ipmctl delete -goal -socket 1" in refusal(server)


def test_a_named_region_is_taken_as_it_is_unless_a_goal_is_about_to_erase_it(server):
    fit(server, APART)
    assert not provide(server, pmem(region="region0"))["changed"]
    fit(server, APART, goal=INTERLEAVED)
    assert "socket 0 has a pending goal" in refusal(server, pmem(region="region0"))


@pytest.mark.parametrize(
    ("bios", "words"),
    [("drops", "it is gone"), ("leaves", "still pending"), ("fails", "went back to the layout before")],
)
def test_a_goal_that_the_bios_ignored_is_made_again_only_on_request(server, bios, words):
    fit(server, MEMORY_MODE, bios=bios)
    provide(server)
    server.reboot()
    assert words in refusal(server)
    assert "ipmctl_retry=true" in refusal(server)
    server.set_ipmctl(bios="applies" if bios != "leaves" else bios)
    server.params["retry"] = True
    assert provide(server)["pending"]
    server.set_ipmctl(bios="applies")
    server.reboot()
    server.params["retry"] = False
    assert not provide(server)["pending"]


def test_a_layout_that_someone_changed_later_is_not_blamed_on_the_bios(server):
    fit(server)
    provide(server)
    server.reboot()
    provide(server)
    fit(server, APART)
    assert provide(server)["pending"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"LockState": "Locked"}, "is locked"),
        ({"LockState": "Exceeded, Frozen"}, "is locked"),
        ({"LockState": None, "SecurityState": "Locked"}, "is locked"),
        ({"LockState": "Unlocked, Frozen"}, "passphrase is set on 0x0101"),
        ({"HealthState": "Critical failure"}, "health as Critical"),
        ({"HealthState": "Fatal failure"}, "health as Fatal"),
        (
            {"HealthState": "Unmanageable", "Capacity": "N/A", "MemoryCapacity": None},
            "health as Unmanageable",
        ),
    ],
)
def test_locked_or_unhealthy_modules_stop_only_their_own_socket(server, fields, words):
    fit(server, modules={"0x0101": fields})
    assert words in refusal(server)
    assert provide(server, pmem(socket=1))["pending"]


def test_a_worn_module_is_pointed_out(server):
    fit(server, INTERLEAVED, modules={"0x0101": {"HealthState": "Non-critical failure"}})
    assert "module 0x0101" in provide(server)["notes"][0]


@pytest.mark.parametrize("version", goals.BAD_BUILDS)
def test_the_bad_builds_make_no_goal_for_100_series_modules(server, version):
    fit(server, version=version)
    assert f"ipmctl {version}" in refusal(server)


def test_the_bad_builds_serve_where_they_do_no_harm(server):
    fit(server, INTERLEAVED, version=goals.BAD_BUILDS[0])
    assert not provide(server)["changed"]
    fit(server, count=1, version=goals.BAD_BUILDS[0], modules={"0x0001": {"FWVersion": "02.02.00.1553"}})
    assert provide(server)["pending"]


@pytest.mark.parametrize(
    ("targets", "words"),
    [
        ([pmem(socket=2)], "has no modules. Choose from: 0, 1"),
        ([pmem(interleaved=False)], "Add module, one of: 0x0001, 0x0101"),
        ([pmem(interleaved=False, module=0x1001)], "names module 0x1001"),
        ([pmem("a"), pmem("b", memory_mode=50)], "different layouts"),
    ],
)
def test_a_target_that_no_goal_could_serve_costs_no_reboot(server, targets, words):
    fit(server, count=2)
    assert words in refusal(server, *targets)


def test_teardown_leaves_and_names_the_goal_of_another_inventory(server):
    fit(server)
    provide(server)
    params = {**server.params, "only": [pmem(socket=1)]}
    assert not layouts.withdraw(params, check_mode=False)["changed"]
    assert "the pending goal of socket 0" in provision.take_down(params, False)["notes"][0]
    assert layouts.withdraw({**params, "only": [pmem()]}, check_mode=False)["changed"]


def test_teardown_withdraws_only_a_pending_goal_that_fsrig_made(server):
    fit(server, other_goal=INTERLEAVED)
    provide(server, pmem("a"), pmem("b", socket=1))
    assert layouts.withdraw(server.params, check_mode=True)["changed"]
    assert [layouts.withdraw(server.params, check_mode=False)["changed"] for _ in range(2)] == [True, False]
    assert server.goal_commands == [CREATE, DELETE]


@pytest.mark.parametrize(
    ("code", "output", "words"),
    [
        (1, '<Error Type = "1">\nRoot privileges are needed.\n</Error>', "exit code 1: Root privileges"),
        (0, '<?xml version="1.0"?>\n <DimmList>\n  <Dimm><DimmID>0x0001</DimmID></Dimm>', "whole DimmList"),
        (0, "", "whole DimmList"),
    ],
)
def test_an_answer_that_cannot_be_read_is_never_taken_for_no_modules(server, code, output, words):
    fit(server)
    (server.folder / "bin/ipmctl").write_text(f"#!/bin/sh\necho '{output}'\nexit {code}\n")
    with pytest.raises(FsrigError, match=words):
        ipmctl.sockets()


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        ("show -dimm -o nvmxml", 201, "unexpected token -o"),
        ("show -o nvmxml -region -socket 1", 0, "<Results>"),
        ("create -f -goal -socket 0", 1, "Error 124"),
        ("create -o nvmxml -goal -socket 1", 1, "Error 115"),
        ("delete -goal -socket 0", 1, "Error 122"),
    ],
)
def test_the_stand_in_refuses_what_the_real_tool_does(server, command, code, words):
    fit(server, APART, other_goal=INTERLEAVED)
    server.namespace(server.regions[0])
    done = subprocess.run([server.folder / "bin/ipmctl", *command.split()], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (code, "")
    assert words in done.stdout
