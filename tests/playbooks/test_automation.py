"""Ordinary Ansible habits: tags, --diff, serial, group_vars, and results as data."""

import json
import re
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.actions import tags

from tests.support.native import BIN, LOOP, ROOT, Lab, samples
from tests.support.storage import sh

STUDY = "{rounds: 1, filesystems: [ext4], workloads: {w: {tool: command, run: touch f}}}"
STEPS = ["kernel", "fio", "bench"]
slow = pytest.mark.slow
root = pytest.mark.root
long = pytest.mark.long


def words(done):
    return " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("inherited", "run", "skip", "chosen"),
    [
        ("", "all", "", STEPS),
        ("", "fio", "", ["fio"]),
        ("", "bench", "", STEPS),
        ("", "all", "bench kernel", ["fio"]),
        ("", "web", "", []),
        ("lab", "lab", "", STEPS),
        ("lab", "all", "lab", []),
    ],
)
def test_the_steps_that_tags_choose(inherited, run, skip, chosen):
    assert (
        tags.chosen(STEPS, *(set(it.split()) for it in (f"always {inherited}", run, skip)), "bench") == chosen
    )


def test_nothing_is_measured_with_a_step_left_out():
    with pytest.raises(FsrigError, match="leaves out kernel, but measuring needs every step"):
        tags.chosen(STEPS, set(), {"all"}, {"kernel"}, "bench")


@pytest.mark.parametrize("name", ["provision", "bench"])
def test_a_playbook_lists_the_tags_of_its_steps(name):
    text = (ROOT / f"playbooks/{name}.yml").read_text()
    listed = set(re.findall(r"\w+", re.search(r"__fsrig_steps: \[(.*?)\]", text, re.S)[1]))
    tagged = re.findall(r"(?m)^ +tags: (.*)", text + (ROOT / "playbooks/tasks/prepare.yml").read_text())
    assert set(re.findall(r"\w+", " ".join(tagged))) - {"always"} == listed - {"results"}


@root
@slow
def test_a_tag_mounts_each_targets_own_filesystem_and_another_unmounts_it():
    with Lab([{**LOOP, "filesystem": "ext2"}, {**LOOP, "name": "other"}], filesystem_recipe="ext4") as lab:
        output = lab.playbook("provision", "--tags=filesystem", "--diff").stdout
        folder = lab.home / "mnt0/scratch"
        assert f"\n+mount -t ext2 {folder}\n" in output and "\n$ losetup --find" in output
        assert output.index("Lock the host") < output.index("$ losetup") < output.index("Unlock the host")
        assert [sh("findmnt", "-no", "FSTYPE", it) for it in (folder, folder.with_name("other"))] == [
            "ext2",
            "ext4",
        ]
        (folder / "thesis").write_text("four years")
        assert "Not run, because of the tags: cpu, storage" in words(
            lab.playbook("teardown", "-t", "filesystem")
        )
        assert not folder.exists() and not (lab.state() / "hold.json").exists()
        assert len(list(lab.state().glob("loop/*.img"))) == 2


@root
@slow
@long
def test_files_are_kept_by_provisioning_and_stop_a_study():
    with Lab() as lab:
        lab.playbook("provision")
        thesis = lab.home / "mnt0/scratch/thesis"
        thesis.write_text("four years")
        assert (
            lab.playbook("provision").stdout
            == "local: Nothing to do: the host is already in the requested state.\n"
        )
        device = sh("findmnt", "-no", "SOURCE", thesis.parent)
        sh("umount", thesis.parent)
        sh("losetup", "--detach", device)
        refused = lab.playbook("bench", bench_study=lab.write("study.yml", STUDY), check=False)
        assert refused.returncode and 'did not write: "thesis"' in words(refused)
        assert not lab.results.exists()
        assert "local: The chosen steps changed nothing." in lab.playbook("provision", "-t", "storage").stdout
        lab.playbook("provision")
        assert thesis.read_text() == "four years"


@root
@slow
@long
def test_a_tag_of_no_step_fails_unless_it_may_be_another_plays():
    with Lab() as lab:
        refused = lab.playbook("provision", "--tags=filesytem", check=False)
        assert refused.returncode and "No step has the tag filesytem." in refused.stdout
        assert lab.playbook("provision", "--skip-tags=always", check=False).returncode
        assert lab.playbook("teardown", "--skip-tags=always", check=False).returncode
        imports = [{"import_playbook": f"fsrig.testbed.{it}", "tags": "lab"} for it in ("provision", "bench")]
        site = lab.write("site.yml", json.dumps(imports))
        lab.playbook(site, "--tags=web")
        assert not lab.state().exists()
        lab.playbook(site, "--tags=lab", bench_study=lab.write("study.yml", STUDY), bench_run="run")
        assert [it["status"] for it in samples(lab.results / "run")] == ["ok"]


@root
@slow
@long
def test_bench_with_a_tag_deploys_fio_and_measures_nothing():
    with Lab() as lab:
        study = lab.write("study.yml", STUDY)
        assert "storage, tools, bench, results." in words(
            lab.playbook("bench", "-t", "fio", bench_study=study)
        )
        assert sh(lab.home / "tools/bin/fio", "--version").startswith("fio-3.33")
        assert not lab.results.exists() and not (lab.state() / "hold.json").exists()
        refused = lab.playbook("bench", "-t", "results", bench_study=study, check=False)
        assert refused.returncode and "There is no run" in refused.stdout


@root
@slow
@long
def test_with_serial_the_hosts_take_turns_in_one_run():
    def role(name, tasks="main"):
        return {"import_role": {"name": f"fsrig.testbed.{name}", "tasks_from": tasks}}

    tasks = [{"block": [role("bench")], "always": [role("fsrig", "release")]}, role("results", "report")]
    save = {"copy": {"content": "{{ bench_outcome | to_json }}", "dest": "{{ fsrig_state_dir }}/outcome"}}
    play = {"hosts": "all", "gather_facts": False}
    with Lab(hosts=["h1", "h2"]) as lab:
        site = lab.write(
            "site.yml", json.dumps([{**play, "serial": 1, "tasks": tasks}, {**play, "tasks": [save]}])
        )
        lab.playbook(site, bench_study=lab.write("study.yml", STUDY))
        (run,) = lab.results.iterdir()
        assert [[it["status"] for it in samples(run, host)] for host in lab.hosts] == [["ok"], ["ok"]]
        outcomes = [json.loads((lab.state(index) / "outcome").read_text()) for index in (0, 1)]
        assert [(it["path"], it["complete"]) for it in outcomes] == [(str(run), False), (str(run), True)]


@root
@slow
@long
def test_the_role_adds_each_target_to_its_fact():
    roles = [{"role": "fsrig.testbed.filesystem", "vars": {"filesystem_target": it}} for it in ("a", "b")]
    check = {"assert": {"that": "filesystem_mounted | sort == ['a', 'b']"}}
    play = {"hosts": "all", "gather_facts": False, "roles": roles, "tasks": [check]}
    with Lab([{**LOOP, "name": it} for it in "ab"]) as lab:
        lab.playbook(lab.write("site.yml", json.dumps([play])), "--check")


def copy_of_checkout(lab):
    """Top-level variables must not be written into the real one."""
    copy = lab.home / "checkout"
    copy.mkdir()
    names = (
        "ansible.cfg collections galaxy.yml group_vars host_vars lab meta playbooks plugins roles templates"
    )
    sh("cp", "-a", *(ROOT / name for name in names.split()), copy)
    lab.env["ANSIBLE_CONFIG"] = str(copy / "ansible.cfg")
    return copy


@root
@slow
@long
def test_a_checkouts_variables_are_read_as_ansible_inventory_shows_them():
    with Lab() as lab:
        copy = copy_of_checkout(lab)
        hosts = {"lab_vm": {"hosts": lab.hosts, "vars": {**lab.variables, "filesystem_recipe": "btrfs"}}}
        inventory = lab.write("inventory/mine.json", json.dumps(hosts))
        ansible = ["env", "-C", copy, BIN / "ansible-inventory", "-i", inventory, "--host=local"]
        provision = [BIN / "ansible-playbook", copy / "playbooks/provision.yml", "-i", inventory, "--check"]
        for file, recipe in (("group_vars/all.yml", "ext2"), ("host_vars/local.yml", "ext3")):
            Path(copy, file).write_text(f"filesystem_recipe: {recipe}\n")
            shown = json.loads(lab.run(ansible).stdout)
            # The group has the name of the lab's, whose settings must not reach it.
            assert (shown["filesystem_recipe"], shown["storage_targets"]) == (recipe, [LOOP])
            assert f"make {recipe} and mount" in words(lab.run(provision))


@root
@slow
def test_variables_that_ansible_would_not_read_stop_the_playbook():
    with Lab() as lab:
        inventory = lab.write(
            "inventory/hosts.json", json.dumps({"all": {"vars": lab.variables, "hosts": lab.hosts}})
        )
        lab.write("group_vars/web.yml", "bench_scale: smoke\n")
        lab.write("group_vars/all.yml", "bench_disturbed: ignore\nfilesystem_recipe: ext2\nmine: 1\n")
        done = lab.run([BIN / "ansible-playbook", "fsrig.testbed.provision", "-i", inventory], check=False)
        assert done.returncode and not lab.state().exists()
        assert f"{lab.home}/group_vars/all.yml sets filesystem_recipe, but" in words(done)
        assert f"into {inventory.parent}." in words(done)
