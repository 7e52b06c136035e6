"""The examples in inventory/ load, and name only targets, variables and studies that exist."""

import re
import shlex
from pathlib import Path

import pytest
import yaml
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible_collections.fsrig.testbed.plugins.module_utils.targets import inventory
from ansible_collections.fsrig.testbed.plugins.module_utils.targets.pmem.specs import namespace_specs
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main

ROOT = Path(__file__).resolve().parents[2]
KINDS = {"optane": ["pmem", "pmem"], "cxl": ["cxl"], "raid": ["raid"], "nvme": ["disk"], "laptop": ["loop"]}


@pytest.fixture(params=KINDS)
def example(request):
    return ROOT / "inventory" / f"{request.param}.yml"


def variables_of(example):
    (host,) = InventoryManager(DataLoader(), [str(example)]).get_hosts()
    return {
        name: value for name, value in host.vars.items() if not name.startswith(("ansible_", "inventory_"))
    }


def test_its_targets_are_valid(example):
    parsed = inventory.parse(variables_of(example)["storage_targets"])
    assert [target["kind"] for target in parsed] == KINDS[example.stem]


def test_the_targets_in_its_comments_are_valid(example):
    lines = re.findall(r"# (- \{.*\})", example.read_text())
    assert lines
    for line in lines:
        (target,) = inventory.parse(yaml.safe_load(line))
        assert len(namespace_specs([target])) == (target["kind"] in ("pmem", "cxl", "memmap"))


def test_its_variables_belong_to_roles(example):
    known = {
        name for path in ROOT.glob("roles/*/defaults/main.yml") for name in yaml.safe_load(path.read_text())
    }
    assert set(variables_of(example)) <= known


def test_its_command_names_itself_and_a_shipped_study(example):
    (command,) = re.findall(r"ansible-playbook .*", example.read_text())
    assert f"-i inventory/{example.name}" in command
    assert all((ROOT / f"studies/{name}.yml").exists() for name in re.findall(r"bench_study=(\S+)", command))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "options", "said"),
    [
        (
            "inventory/optane.yml",
            ["pmem-fio", "--size=756g", "--cores=28"],
            ["2 x pmem of 756 GiB, 28 cores"],
        ),
        (
            "inventory/raid.yml",
            ["raid-server"],
            ["1 x raid of", "the memory; the size of array. Give --cores"],
        ),
        ("inventory/nvme.yml", ["concurrent-writes"], ["1 x disk of", "the size of nvme"]),
        ("inventory/laptop.yml", ["mmap-faults"], ["1 x loop of 4 GiB", "them: the cores; the memory. Give"]),
        ("lab", ["pmem-fio"], ["(smoke)", "can fill in a template: bench_only, bench_rounds."]),
    ],
)
def test_it_can_be_planned_with_what_it_states(capsys, file, options, said):
    assert main(["plan", "-i", str(ROOT / file), *options]) == 0
    output = " ".join(capsys.readouterr().out.split())
    assert [each for each in said if each not in output] == [], output


def targets_in_ini(folder, line):
    """The variable as Ansible reads it from a host's line, or from a line under [all:vars]."""
    path = folder / "hosts.ini"
    path.write_text(line if line.startswith("myhost") else f"myhost\n[all:vars]\n{line}")
    inventory = InventoryManager(DataLoader(), [str(path)])
    return {**inventory.groups["all"].vars, **inventory.hosts["myhost"].vars}["storage_targets"]


@pytest.mark.parametrize(
    "typed",
    [
        "storage_targets=[{name: a, kind: loop, size: 2g}]",
        "storage_targets=/dev/sdb",
        'storage_targets=[{"name": "a", "kind": "pmem", "socket": 0, "interleaved": false}]',
        """storage_targets='[{"name": "a", "kind": "loop", "size": "2g"}]'""",
        'myhost storage_targets="[{name: a, kind: loop, size: 2g}]"',
        'myhost storage_targets=[{"name":"a","kind":"loop","size":"2g"}]',
    ],
)
def test_targets_that_ini_leaves_as_text_get_forms_that_work(tmp_path, typed):
    _, (problem,) = inventory.check(targets_in_ini(tmp_path, typed))
    in_yaml, under_vars, on_host, option = re.findall(r"^    (.*)", problem, re.M)
    read = [targets_in_ini(tmp_path, line) for line in (under_vars, on_host)]
    read += [yaml.safe_load(text)["storage_targets"] for text in (in_yaml, shlex.split(option)[1])]
    for each in read:
        assert inventory.parse(each) == [{"name": "scratch", "kind": "loop", "size": 2**31}]
