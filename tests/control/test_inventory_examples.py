"""The examples in inventory/ load, and name only targets, variables and studies that exist."""

import re
from pathlib import Path

import pytest
import yaml
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible_collections.fsrig.testbed.plugins.module_utils.pmem.wishes import wishes_of
from ansible_collections.fsrig.testbed.plugins.module_utils.storage import targets

ROOT = Path(__file__).resolve().parents[2]
KINDS = {"optane": ["pmem", "pmem"], "raid": ["raid"], "nvme": ["disk"], "laptop": ["loop"]}


@pytest.fixture(params=KINDS)
def example(request):
    return ROOT / "inventory" / f"{request.param}.yml"


def variables_of(example):
    (host,) = InventoryManager(DataLoader(), [str(example)]).get_hosts()
    return {
        name: value for name, value in host.vars.items() if not name.startswith(("ansible_", "inventory_"))
    }


def test_its_targets_are_valid(example):
    parsed = targets.parse(variables_of(example)["storage_targets"])
    assert [target["kind"] for target in parsed] == KINDS[example.stem]


def test_the_targets_in_its_comments_are_valid(example):
    lines = re.findall(r"# (- \{.*\})", example.read_text())
    assert lines
    for line in lines:
        (target,) = targets.parse(yaml.safe_load(line))
        assert len(wishes_of([target])) == (target["kind"] in ("pmem", "memmap"))


def test_its_variables_belong_to_roles(example):
    known = {
        name for path in ROOT.glob("roles/*/defaults/main.yml") for name in yaml.safe_load(path.read_text())
    }
    assert set(variables_of(example)) <= known


def test_its_command_names_itself_and_a_shipped_study(example):
    (command,) = re.findall(r"ansible-playbook .*", example.read_text())
    assert f"-i inventory/{example.name}" in command
    assert all((ROOT / f"studies/{name}.yml").exists() for name in re.findall(r"bench_study=(\S+)", command))
