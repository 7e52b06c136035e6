"""The inventory that discovery writes, as Ansible and `fsrig plan` read it."""

import json
import re

import pytest
import yaml
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.targets.inventory import parse
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.discovery import inventory
from ansible_collections.fsrig.testbed.plugins.plugin_utils.discovery.host import Host

GIB = 1024**3
# Two sockets of six cores, with two threads each.
CPUS = [{"cpu": n, "core": n % 12, "socket": n % 12 // 6, "node": n % 12 // 6} for n in range(24)]
LABEL = 'holds "{{ 6 * 7 }}\n        - {name: x, kind: disk, device: /dev/sda}\x85\u2028\x1b[2J"'


def found(name, state="unseen", **facts):
    target = {"name": name, "kind": "disk", "device": f"/dev/disk/by-id/wwn-0x5:{name}"}
    usual = {"what": "ST4000", "size": 4000 * GIB, "detail": "", "caution": "", "dax": False, "socket": None}
    return {"name": name, "state": state, "target": target, "numa_node": 1, **usual, **facts}


def host(name="big", **settings):
    socket0 = {"name": "socket0", "kind": "pmem", "socket": 0}
    storage = [
        found("region0", "free", target=socket0, size=756 * GIB, dax=True, numa_node=0, socket=0),
        found("sda", "in use", target=None),
        found("sdb", "holds data", detail=LABEL, what=LABEL),
        *(found(f"sd{letter}") for letter in "cdefg"),
    ]
    return Host(name, {"memory": 192 * GIB, "cpu": {"cpus": CPUS}}, {"storage": storage}, settings)


def uncommented(text, name):
    return text.replace(f"# - {{name: {name},", f"- {{name: {name},")


def test_nothing_is_chosen_and_each_line_works_alone():
    text = inventory.render([host()])
    assert text.replace("\n", "").isprintable()
    assert yaml.safe_load(text)["all"]["hosts"]["big"]["storage_targets"] is None
    offered = re.findall(r"^ +# - \{name: (\w+)", text, re.M)
    assert offered == ["socket0", "sdb", "sdc", "sdd", "sde", "sdf", "sdg", "array", "scratch"]
    for name in offered:
        (target,) = parse(yaml.safe_load(uncommented(text, name))["all"]["hosts"]["big"]["storage_targets"])
        assert target["name"] == name


@pytest.mark.parametrize("name", ["no", "10.0", "fe80::1", "a #b"])
def test_a_hosts_name_stays_text(name):
    assert list(yaml.safe_load(inventory.render([host(name)]))["all"]["hosts"]) == [name]


def test_no_file_is_overwritten(tmp_path):
    mine = tmp_path / "discovered.yml"
    mine.write_text("mine")
    (tmp_path / "discovered-2.yml").symlink_to("nowhere")
    assert inventory.write(mine, "new") == tmp_path / "discovered-3.yml"
    assert (mine.read_text(), (tmp_path / "nowhere").exists()) == ("mine", False)
    with pytest.raises(FsrigError, match="cannot be written: No such file"):
        inventory.write(tmp_path / "missing/x.yml", "")


def test_plan_takes_the_chosen_targets_in_place_of_five_flags(tmp_path, capsys):
    file = tmp_path / "discovered.yml"
    text = inventory.render([host(ansible_ssh_args="-o X={{ y }}"), host("other")])
    assert "ansible_ssh_args: !unsafe" in text
    # As an editor on Windows saves it.
    file.write_text("\ufeff" + uncommented(text, "array").replace("\n", "\r\n"))

    def plan(*options):
        assert main(["plan", "concurrent-writes", "--json", *options]) == 0
        whole = json.loads(capsys.readouterr().out)
        (target,) = whole["targets"].values()
        return whole["seconds"], target["size"], target["cores"], target["memory"], target["points"]

    flags = ["--cores=6", "--memory=192g", "--kind=raid", "--size=8000g", "--targets=1"]
    assert plan("-i", str(file), "--limit", "big") == plan(*flags)


@pytest.mark.parametrize(
    ("variables", "name", "dax", "said"),
    [
        ({}, None, False, "several hosts. Name one with --limit: big, other"),
        ({}, "bgi", False, 'Did you mean "big"'),
        (
            {"storage_targets": [{"name": "x", "kind": "disk", "device": "/dev/sda"}]},
            "big",
            False,
            "not find",
        ),
        ({"storage_targets": [{"name": "x", "kind": "loop", "size": "1g"}]}, "big", True, "needs DAX"),
        ({"fsrig_discovered": {"memory": 1}}, "big", False, "is damaged"),
    ],
)
def test_what_cannot_be_planned_is_said(monkeypatch, capsys, variables, name, dax, said):
    given = {"fsrig_discovered": host().record(), **variables}
    monkeypatch.setattr(inventory, "_host_variables", lambda _: {"big": given, "other": given})
    study = "pmem-fio" if dax else "concurrent-writes"
    assert main(["plan", study, "-i", "file.yml", *(["--limit", name] if name else [])]) != 0
    assert said in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize(("dax", "name", "gib"), [(True, "socket0", 756), (False, "wwn-0x5:sdc", 4000)])
def test_with_no_target_chosen_one_that_suits_is_assumed(dax, name, gib):
    environment, (note,) = inventory.discovered({"fsrig_discovered": host().record()}, dax)
    assert environment["targets"][name]["size"] == gib * GIB
    assert len(environment["targets"][name]["other_cpus"]["all-threads"]) == 24
    assert f'so this is for "{name}"' in note
