"""The examples of the roles' READMEs and of the modules' documentation."""

from importlib import import_module

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.fsrig.testbed.plugins.doc_fragments.storage import ModuleDocFragment
from ansible_collections.fsrig.testbed.plugins.plugin_utils.actions import typos

from tests.support.native import ROOT, Lab, samples

MODULES = sorted(path.stem for path in ROOT.glob("plugins/modules/*.py"))
FRAGMENTS = {
    "fsrig.testbed.storage": ModuleDocFragment.DOCUMENTATION,
    "fsrig.testbed.storage.targets": ModuleDocFragment.TARGETS,
    "fsrig.testbed.storage.teardown": ModuleDocFragment.TEARDOWN,
}
EXAMPLES = {
    path.parents[1].name: yaml.safe_load(path.read_text())["argument_specs"]["main"]["examples"]
    for path in sorted(ROOT.glob("roles/*/meta/argument_specs.yml"))
}
STUDY = "{title: T, rounds: 1, filesystems: [ext4], workloads: {w: {tool: command, run: touch f}}}"


@pytest.mark.parametrize("name", MODULES)
def test_a_modules_examples_fit_its_options(name):
    module = import_module(f"ansible_collections.fsrig.testbed.plugins.modules.{name}")
    options = yaml.safe_load(module.DOCUMENTATION.replace("suboptions:", "options:")).get("options", {})
    for fragment in yaml.safe_load(module.DOCUMENTATION).get("extends_documentation_fragment", []):
        options |= yaml.safe_load(FRAGMENTS[fragment])["options"]
    assert isinstance(yaml.safe_load(module.RETURN) or {}, dict)
    for task in yaml.safe_load(module.EXAMPLES):
        given = task[f"fsrig.testbed.{name}"] or {}
        templates = {key: {"type": "raw"} for key in options if "{{" in str(given.get(key))}
        assert ArgumentSpecValidator(options | templates).validate(given).error_messages == []


@pytest.mark.parametrize("role", EXAMPLES)
def test_a_roles_example_sets_real_variables(role):
    (play,) = yaml.safe_load(EXAMPLES[role])
    assert f"fsrig.testbed.{role}" in EXAMPLES[role]
    assert set(play.get("vars", {})) <= typos.settings()


@pytest.mark.root
@pytest.mark.long
@pytest.mark.parametrize(
    ("role", "said"),
    [
        ("bench", "Report: "),
        ("results", "Report: "),
        ("cpu", "cpu_settings.pinned.scratch:\n    - "),
        ("filesystem", "/mnt0/scratch"),
        ("fio", "/tools/fio"),
        ("fsrig", "Unlock the host"),
        ("preflight", "Check the host and its targets"),
        ("storage", "device: /dev/loop"),
        ("tools", "/tools/mmap-faults"),
    ],
)
def test_a_roles_example_runs(role, said):
    """The others need persistent memory, a reboot or a VM."""
    with Lab(targets=[]) as lab:
        lab.write("study.yml", STUDY)
        assert said in lab.playbook(lab.write("example.yml", EXAMPLES[role])).stdout
        assert all(sample["status"] == "ok" for run in lab.results.glob("*") for sample in samples(run))
