"""A workload's steps, files and packages: how they are read, and what they do to the plan."""

import hashlib
import os
from collections import Counter

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils import toolstore
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds import study_files
from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds.deploy import Connection
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.needs import study_needs
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.points import notes_on_steps

from tests.support.packages import packages
from tests.support.studies import PaperRun, load

DEBIAN = {"os": {"id": "debian", "version": "12", "family": "Debian", "name": "Debian"}, "kernel": "6.1"}


def study(folder, *lines, tool="command, run: work", **options):
    keys = ", ".join([f"tool: {tool}", *lines])
    text = f"rounds: 2\nfilesystems: [xfs, ext4]\nworkloads:\n  other: {{tool: mkfs}}\n  w: {{{keys}}}\n"
    return load(folder, text, **options)


@pytest.mark.parametrize(
    ("setup", "axes"),
    [
        ("dd bs=1M of=fill", []),
        ("age $fill", ["fill"]),
        ("age ${fill}% $bs", ["fill", "bs"]),
        ("age $((fill * 2))", ["fill"]),
        ("age $LEVEL", ["fill"]),
        ("sh $FSRIG_FILES/age.sh", ["fill"]),
    ],
)
def test_a_setup_has_a_block_for_each_value_of_the_axes_that_it_uses(tmp_path, setup, axes):
    (tmp_path / "age.sh").write_text('python3 "$FSRIG_FILES/age.py"\n')
    (tmp_path / "age.py").write_text('print(os.environ["fill"])\n')
    (tmp_path / "unrelated.sh").write_text("echo $bs\n")
    keys = ["matrix: {fill: [10, 50, 90], bs: [1, 2]}", "env: {LEVEL: $fill}", f"setup: '{setup}'"]
    run = PaperRun(study(tmp_path, *keys, "files: [age.sh, age.py, unrelated.sh]")).finish()
    own = [block for block in run.blocks if any(task.workload == "w" for task in block.tasks)]
    for block in own:
        assert len({(task.workload, *map(task.point.get, axes)) for task in block.tasks}) == 1
    assert len({block.id for block in own}) == 4 * {0: 1, 1: 3, 2: 6}[len(axes)]
    assert set(Counter(task.key for block in own for task in block.tasks).values()) == {4}


def test_steps_count_in_the_estimate_for_each_pass_and_setup_for_each_block(tmp_path):
    def plan(*keys):
        return PaperRun(study(tmp_path, "matrix: {n: [1, 2, 3]}", "block: own", *keys, monitors="perf")).plan

    steps = "setup: a, before: b, after: c"
    timed = plan(steps, "estimate: {run: 10, setup: 10m, before: 5s, after: 2s}")
    assert timed["seconds"] - plan("estimate: 10")["seconds"] == pytest.approx(4 * (600 + 3 * 2 * 7))
    assert not notes_on_steps(study(tmp_path, "setup: a, estimate: {setup: 1}"))
    assert "is a guess" in notes_on_steps(study(tmp_path, steps, "estimate: 10"))[0]


@pytest.mark.parametrize("tool", ["dd, options: {size: 1g}", "fio, options: {rw: read, size: 1m}"])
def test_any_tool_takes_an_axis_that_only_the_steps_use(tmp_path, tool):
    keys = ["matrix: {fill: [1, 2], state: [cold, warm]}", "before: age $fill", "cache: $state"]
    assert len(PaperRun(study(tmp_path, *keys, tool=tool)).plan["targets"]["scratch"]["points"]) == 5
    with pytest.raises(FsrigError, match="fill"):
        study(tmp_path, keys[0], keys[2], tool=tool)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("setup: age, block: shared", "block: is shared"),
        ("cache: cool", 'Did you mean "cold"'),
        ("cache: [cold, warm]", "Make it an axis"),
        ("cache: $c, matrix: {c: [cold, hot]}", 'has the value "hot"'),
        ("estimate: {setup: 5}", "has no `setup`"),
        ("estimate: soon", "w.estimate: "),
        ("before: $FSRIG_FILES/age.sh", "has no `files`"),
        ("files: aeg.sh", 'Did you mean "age.sh"'),
        ("files: ../age.sh", "beside the study"),
        ("files: windows.sh", "Windows line endings"),
        ("files: pipe", "neither a plain file"),
        ("files: large", "which is the limit"),
        *(
            (f"packages: '{name}'", "not the name of a package")
            for name in ("vim-", "a=1", "a*", "-f", "a.deb")
        ),
        ("metrics: {m: {json_path: '.a | add'}}", "not a path of keys"),
        ("metrics: {m: {json_path: a, pattern: (b)}}", "Keep one"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, keys, said):
    (tmp_path / "age.sh").touch()
    (tmp_path / "windows.sh").write_bytes(b"touch a\r\n")
    os.mkfifo(tmp_path / "pipe")
    with (tmp_path / "large").open("wb") as stream:
        stream.truncate(2**40)
    with pytest.raises(FsrigError, match=f"study.yml:5: workloads.*{said}"):
        study(tmp_path, keys)


def test_packages_go_by_the_distributions_names_and_must_have_a_version(tmp_path):
    mine = study(tmp_path, "packages: [perf, g++, awk]")
    assert packages(study_needs(mine)["packages"], DEBIAN) == ["awk", "e2fsprogs", "g++", "perf", "xfsprogs"]
    with pytest.raises(FsrigError, match="asks for the package awk"):
        study_files.require_packages(mine, DEBIAN | {"packages": {"perf": "1", "g++": "1", "mawk": "1"}})


def test_files_reach_the_host_as_they_were_when_the_study_was_read(tmp_path):
    contents = {"d/e/blob": bytes(range(256)), "d/script": b"#!/bin/sh\n", "d/empty": b"", "tool": b"x\r\n"}
    for name, content in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    (tmp_path / "tool").chmod(0o700)
    mine = study(tmp_path, "files: [d/, ./tool, d/empty]")
    (tmp_path / "tool").unlink()

    def call(tools):
        return toolstore.serve({"prefix": tmp_path / "prefix", "tools": tools}, False)["tools"]

    def send(path):
        (tmp_path / "upload").write_bytes(path.read_bytes())
        return str(tmp_path / "upload")

    shipped, changed = study_files.ship_files(mine, Connection(call, send))
    assert changed and study_files.ship_files(mine, Connection(call, send)) == (shipped, False)
    there = tmp_path / shipped["files of w"]["path"]
    assert {
        str(it.relative_to(there)): it.read_bytes() for it in there.rglob("*") if it.is_file()
    } == contents
    assert [name for name in contents if (there / name).stat().st_mode & 0o111] == ["d/script", "tool"]
    assert mine.workloads["w"].files["tool"].sha256 == hashlib.sha256(b"x\r\n").hexdigest()
