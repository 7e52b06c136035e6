"""Input that is too large is refused quickly, with its limit, before anything is written."""

import gzip
import io
import json
import subprocess
import tarfile

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records import archive
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts.scope import scope_of

from tests.support.reports import small_study

# MAX_ARG_STRLEN, which counts the NUL.
LINUX = 131072


def sparse(folder):
    subprocess.run(
        "truncate -s 100G hole; tar -Sczf run.tar.gz hole; rm hole", shell=True, cwd=folder, check=True
    )


def zeros(folder):
    (folder / "run.tar.gz").write_bytes(gzip.compress(bytes(1 << 20)) * 400)


def files(*names):
    def write(folder):
        with tarfile.open(folder / "run.tar.gz", "w:gz") as tar:
            for name in names:
                tar.addfile(tarfile.TarInfo(name), io.BytesIO())

    return write


@pytest.mark.parametrize(
    ("write", "limit"),
    [
        (sparse, "The limit is 200 times"),
        (zeros, "The limit is 200 times"),
        (files(*(f"run/{n}/{'d/' * 90}f" for n in range(1000))), "The limit is 200 times"),
        (files("run/first", f"run/{'d/' * 1500}f"), "over 100 folders deep"),
    ],
    ids=["sparse", "zeros", "folders", "deep"],
)
def test_an_archive_is_refused_before_anything_is_unpacked(tmp_path, write, limit):
    write(tmp_path)
    (into := tmp_path / "into").mkdir()
    with pytest.raises(FsrigError, match=limit):
        archive.unpack(tmp_path / "run.tar.gz", into)
    assert not list(into.iterdir())


def load(tmp_path, filesystem=None, **workload):
    study = {"title": "Long", "filesystems": {"xfs": {"type": "xfs", **(filesystem or {})}}}
    study["workloads"] = {"w": {"tool": "command", "run": "true", **workload}}
    (tmp_path / "study.yml").write_text(json.dumps(study, ensure_ascii=False), "utf-8")
    return load_study(tmp_path / "study.yml")


def test_the_longest_text_that_is_accepted_can_be_run(tmp_path):
    found = load(tmp_path, run="#" * (LINUX - 1), env={"A": "x" * (LINUX - 3)}).workloads["w"]
    assert subprocess.run(["/bin/sh", "-c", found.run], env=found.env, check=False).returncode == 0


@pytest.mark.parametrize(
    ("parts", "said"),
    [
        ({"run": "#" * LINUX}, r"w\.run: is 131,072 bytes"),
        ({"after": "#" + "ß" * (LINUX // 2)}, r"w\.after: is 131,073 bytes"),
        ({"env": {"A": "x" * (LINUX - 2)}}, r"env\.A: is 131,072 bytes"),
        ({"matrix": {"a": ["x", "x" * LINUX]}}, r"matrix\.a: is [\d,]+ bytes long"),
        ({"matrix": {"a": ["x" * 100_000]}, "env": {"B": "$a" * 50_000}}, "is 5,000,000,002 bytes"),
        ({"matrix": {"a": ["x" * 100_000]}, "env": {f"B{n}": "$a" for n in range(30)}}, "limit is 1 MiB"),
        ({"filesystem": {"mount": "noatime," * 600}}, "over 4,000 bytes"),
    ],
    ids=["run", "bytes", "env", "axis", "expanded", "in-all", "mount"],
)
def test_text_that_no_command_could_be_given_is_refused(tmp_path, parts, said):
    with pytest.raises(FsrigError, match=said):
        load(tmp_path, **parts)


def test_the_scope_of_a_claim_compares_each_value_a_few_times():
    compared = []

    class Counted(int):
        __hash__ = int.__hash__

        def __eq__(self, other):
            compared.append(other)
            return int(self) == other

    study = small_study()
    study.workloads["w"].matrix["bs"] = values = [Counted(n) for n in range(1000)]
    assert len(scope_of(study, study.claims["c"], 2, {}).kept["bs"]) == len(values)
    assert len(compared) < 20 * len(values)
