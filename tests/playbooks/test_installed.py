"""Each way to install fsrig, and a study run from an empty folder without the checkout."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import installed, manual
from tests.support.native import BIN, ROOT, Lab, samples

pytestmark = [pytest.mark.root, pytest.mark.slow]
CLI = "ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main"
STUDY = (
    "{title: T, rounds: 1, filesystems: {ext4: {type: ext4}}, workloads: {w: {tool: command, run: touch f}}}"
)


def run(*argv, **options):
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """With nothing but the requirements that the collection names."""
    venv = tmp_path_factory.mktemp("installed") / "venv"
    run(sys.executable, "-m", "venv", venv)
    requirements = ["-r", ROOT / "requirements.txt", "-c", ROOT / "constraints.txt"]
    run(BIN / "uv", "pip", "install", "--system-certs", "-p", venv, *requirements)
    return venv


@pytest.mark.long
def test_the_newest_libraries_that_pip_would_choose_print_no_warning(tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path)
    run(BIN / "uv", "pip", "install", "--system-certs", "-p", tmp_path, ROOT)
    for command in ("ansible-playbook --version", "fsrig plan fast-commit"):
        assert "Warning" not in run("sh", "-c", f"bin/{command} 2>&1", cwd=tmp_path)


def install(way, venv, lab):
    """Returns the fsrig command."""
    built, git = lab.home / "dist", f"git+file://{ROOT}"
    if way == "wheel":
        run(sys.executable, "-m", "build", "--outdir", built, ROOT)
    elif way == "tarball":
        run(BIN / "ansible-galaxy", "collection", "build", "--output-path", built, ROOT, cwd=lab.home)
    source = git if way.endswith("git") else next(built.glob("*.whl" if way == "wheel" else "*.tar.gz"))
    if way in ("wheel", "pip-git"):
        lab.run([venv / "bin/pip", "install", source])
        return [venv / "bin/fsrig"]
    lab.run([venv / "bin/ansible-galaxy", "collection", "install", source, "-p", "galaxy"])
    assert (lab.home / "galaxy/ansible_collections/fsrig/testbed/requirements.txt").exists()
    return ["env", f"PYTHONPATH={lab.home / 'galaxy'}", venv / "bin/python", "-m", CLI]


@pytest.mark.parametrize(
    "way",
    ["wheel", "tarball", *(pytest.param(way, marks=pytest.mark.long) for way in ("pip-git", "galaxy-git"))],
)
def test_a_study_runs_from_an_empty_folder(way, venv):
    with Lab() as lab:
        lab.env = {
            name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE", "PYTHON"))
        }
        try:
            fsrig = install(way, venv, lab)
            assert "raid-server" in lab.run([*fsrig, "studies"]).stdout
            lab.run([*fsrig, "init", "."])
            lab.write("study.yml", STUDY)
            folders = json.dumps({**lab.hosts["local"], "bench_run": "run"})
            playbook = [
                venv / "bin/ansible-playbook",
                "fsrig.testbed.bench",
                "-i",
                "lab",
                "-e",
                folders,
                "-vvv",
            ]
            output = lab.run(playbook).stdout
        finally:
            run(BIN / "uv", "pip", "uninstall", "-p", venv, "fsrig")
        commit = json.loads((lab.results / "run/run.json").read_text())["commit"].removesuffix("-dirty")
        head = run("git", "-C", ROOT, "rev-parse", "HEAD").strip()
        assert commit == (head if way in ("wheel", "pip-git") else "")
        assert f"task path: {ROOT}" not in output
        assert not list(lab.home.glob("galaxy/*/*/*/playbooks/*_vars"))
        assert [sample["status"] for sample in samples(lab.results / "run")] == ["ok"]
        assert "<svg" in (lab.results / "run/report.html").read_text()


def test_the_roles_work_in_someone_elses_playbook():
    example = manual.own_playbook()
    with Lab(targets=[]) as lab:
        assert f"{lab.home}/mnt0/scratch" in lab.playbook(lab.write("mine.yml", example)).stdout
        assert run("findmnt", "-no", "FSTYPE", lab.home / "mnt0/scratch") == "ext4\n"


@pytest.mark.long
def test_ansible_runner_reads_the_verdicts_as_data(tmp_path):
    """Each side prints a number that it is given, so the verdict is known."""
    workload = {
        "tool": "command",
        "run": 'if [ "$(findmnt -no FSTYPE -T .)" = ext4 ]; then echo 200; else echo 100; fi',
        "metrics": {"n": {"pattern": r"(\d+)", "unit": "1", "better": "higher"}},
    }
    claim = {"says": "More.", "workload": "w", "metric": "n", "compare": {"filesystem": ["ext4", "ext2"]}}
    claims = {"more": {**claim, "expect": "better"}, "less": {**claim, "expect": "worse"}}
    study = {"rounds": 3, "filesystems": ["ext4", "ext2"], "workloads": {"w": workload}, "claims": claims}
    with Lab() as lab:
        lab.env = installed.environment(tmp_path, "ansible-runner")
        assert not list(tmp_path.glob("venv/lib/*/*/ansible_collections/*/*/playbooks/*_vars"))
        lab.run(["fsrig", "init", "."])
        lab.write("group_vars/all.json", json.dumps({**lab.hosts["local"], "bench_disturbed": "ignore"}))
        lab.write("study.yml", json.dumps(study))
        output = lab.run(["python", lab.write("verdicts.py", manual.automation_file("verdicts.py"))]).stdout
        assert output.splitlines()[-3:] == [
            str(lab.results / "first"),
            "more localhost scratch holds",
            "less localhost scratch contradicted",
        ]
