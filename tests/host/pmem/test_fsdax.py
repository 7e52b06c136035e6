"""Making and removing namespaces. Loop devices play their block devices, under the real safety rule."""

import re
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.safety import rule
from ansible_collections.fsrig.testbed.plugins.module_utils.targets.pmem import Pmem, fsdax
from ansible_collections.fsrig.testbed.plugins.module_utils.targets.pmem.specs import namespace_specs

from tests.support.pmem import GIB, pmem


def provide(server, *targets, check_mode=False):
    return fsdax.provide(namespace_specs(targets or [pmem()]), server.params, check_mode)


def refusal(server, *targets):
    with pytest.raises(FsrigError) as raised:
        provide(server, *targets)
    assert server.ndctl_commands == []
    foreseen = Pmem.role_problems(targets or [pmem()], server.params)
    assert foreseen
    assert all(problem in str(raised.value) for problem in foreseen)
    return str(raised.value)


@pytest.mark.root
def test_an_empty_region_gets_the_published_command_once(server):
    server.region(0, modules=[1])
    server.give_up_free_space()
    assert [provide(server)["changed"] for _ in range(2)] == [True, False]
    assert server.ndctl_commands == ["ndctl create-namespace -m fsdax -M mem --region=region0"]


@pytest.mark.root
def test_a_blank_region_without_labels_is_reconfigured_unasked(server):
    server.namespace(server.region(0, modules=[1], labels=False), "raw", block=server.block())
    provide(server, pmem(map="dev"))
    assert server.ndctl_commands == [
        "ndctl create-namespace -m fsdax -M dev --force --no-autolabel --reconfig=namespace0.0"
    ]


@pytest.mark.root
def test_check_mode_says_what_would_be_erased_and_writes_nothing(server):
    server.namespace(server.region(0, modules=[1], labels=False), "raw", block=server.block())
    result = provide(server, check_mode=True)
    assert result["changed"]
    assert "would be erased. It holds only zeros" in result["changes"][0]
    assert server.ndctl_commands == []
    assert not server.state_dir.exists()


def test_only_check_mode_waits_for_a_region(server):
    server.module(0x0001)
    assert provide(server, check_mode=True)["changed"]
    with pytest.raises(FsrigError, match="sees no persistent memory"):
        provide(server)


@pytest.mark.root
def test_each_namespace_with_data_needs_its_own_token_before_any_region_changes(server):
    server.region(0, modules=[0x0001])
    shared = server.region(1, modules=[0x1001])
    for index, label in enumerate(("home", "mail")):
        server.namespace(shared, block=server.block(label), index=index, size=GIB)
    targets = pmem("a"), pmem("b", socket=1)
    tokens = re.findall(r"erase-\w+", refusal(server, *targets).splitlines()[-1])
    server.params["erase"] = tokens[:1]
    assert 'labelled "mail"' in refusal(server, *targets)
    server.params["erase"] = tokens
    provide(server, *targets)
    verbs = [command.split()[1] for command in server.ndctl_commands]
    assert verbs == ["create-namespace", "destroy-namespace", "destroy-namespace", "create-namespace"]
    device = server.describe(targets[1])["device"]
    assert "just created" in rule.assess("b", device, server.params).holds


@pytest.mark.parametrize(
    ("mode", "words"),
    [
        ("devdax", "(/dev/dax0.0) does not exist"),
        ("disabled", "ndctl enable-namespace namespace0.0"),
        ("system-ram", "in use as system memory"),
    ],
)
def test_a_namespace_that_cannot_be_probed_is_refused_with_no_token(server, mode, words):
    server.namespace(server.region(0, modules=[1]), mode)
    message = refusal(server)
    assert words in message
    assert "erase-" not in message


def test_a_disabled_region_is_not_taken_for_an_empty_one(server):
    (server.region(0, modules=[1]) / "driver").unlink()
    assert "ndctl enable-region region0" in refusal(server)


def test_a_locked_region_is_not_taken_for_an_empty_one(server):
    server.region(0, modules=[1])
    server.module(1, security="locked")
    assert "locked module" in refusal(server)


@pytest.mark.root
def test_teardown_removes_only_the_namespace_that_fsrig_made(server):
    server.namespace(server.region(0, modules=[0x0001]), block=server.block())
    server.region(1, modules=[0x1001])
    server.give_up_free_space()
    provide(server, pmem("kept"), pmem("made", socket=1))
    assert fsdax.remove(server.params, check_mode=True)["changed"]
    assert not fsdax.remove({**server.params, "only": [pmem("kept")]}, check_mode=False)["changed"]
    assert len(server.ndctl_commands) == 1
    assert [fsdax.remove(server.params, check_mode=False)["changed"] for _ in range(2)] == [True, False]
    assert server.ndctl_commands[1:] == ["ndctl destroy-namespace --force namespace1.0"]
    assert list(server.state_dir.rglob("*.json")) == []


@pytest.mark.root
def test_teardown_spares_a_namespace_that_someone_has_made_anew(server):
    region = server.region(0, modules=[1])
    server.give_up_free_space()
    provide(server)
    server.namespace(region, block=server.block())
    assert not fsdax.remove(server.params, check_mode=False)["changed"]


@pytest.mark.root
def test_teardown_asks_before_it_erases_data_and_leaves_a_raw_namespace_blank(server):
    device = Path("/dev", server.block())
    server.namespace(server.region(0, modules=[1], labels=False, size=8 * 1024**2), "raw", block=device.name)
    provide(server)
    with device.open("r+b") as stream:
        stream.write(b"written by somebody")
    with pytest.raises(FsrigError, match="data with no known signature") as raised:
        fsdax.remove(server.params, check_mode=False)
    assert device.read_bytes().startswith(b"written by somebody")
    server.params["erase"] = re.findall(r"erase-\w+", str(raised.value))
    fsdax.remove(server.params, check_mode=False)
    assert "-m raw" in server.ndctl_commands[-1]
    assert not any(device.read_bytes())
