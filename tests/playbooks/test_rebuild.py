"""Someone else's export, run again from an installed wheel."""

import json
import os
import shutil

import pytest

from tests.playbooks.test_installed import install, run, venv  # noqa: F401 (a fixture)
from tests.support.native import Lab, samples

pytestmark = [pytest.mark.root, pytest.mark.slow, pytest.mark.long]
STUDY = "{rounds: 1, filesystems: [ext4], workloads: {w: {tool: fio, options: {rw: write, size: 64m}}}}"
PATCH = """--- a/FIO-VERSION-GEN
+++ b/FIO-VERSION-GEN
@@ -3,3 +3,3 @@
 GVF=FIO-VERSION-FILE
-DEF_VER=fio-3.33
+DEF_VER=fio-3.33-mine
\x20
"""


def test_a_rerun_uses_the_patch_in_the_export_with_the_original_files_gone(venv):  # noqa: F811
    with Lab() as first, Lab() as second:
        patch, archive = first.write("mine.patch", PATCH), second.home / "first.tar.gz"
        original = first.bench(str(first.write("study.yml", STUDY)), "first", fio_patches=[str(patch)])
        first.run(["fsrig", "export", original, "-o", archive])
        patch.unlink()
        shutil.rmtree(first.results)
        shutil.rmtree(first.home / "tools")

        second.env = {
            name: it for name, it in os.environ.items() if not name.startswith(("ANSIBLE", "PYTHON"))
        }
        second.run([*install("wheel", venv, second), "init", "."])
        second.write("lab.json", json.dumps({"all": {"vars": second.variables, "hosts": second.hosts}}))
        playbook = [venv / "bin/ansible-playbook", "fsrig.testbed.bench", "-i", "lab.json"]
        playbook += ["-e", "bench_study=first.tar.gz bench_same=true"]

        # Another mkfs, of the same version, comes first on PATH.
        mkfs = second.write("bin/mkfs.ext4", f'#!/bin/sh\nexec {shutil.which("mkfs.ext4")} "$@"\n', True)
        second.env["PATH"] = f"{mkfs.parent}:{second.env['PATH']}"
        stopped = second.run([*playbook, "-e", "bench_run=stopped"], check=False)
        assert stopped.returncode and "put the same mkfs.ext4 first on root's PATH" in stopped.stdout, (
            stopped.stdout
        )
        assert not samples(second.results / "stopped")

        mkfs.unlink()
        output = second.run([*playbook, "-e", "bench_run=again"]).stdout
        assert "fio_patches=[mine.patch]" in output
        assert "local matches all that the original recorded." in output
        again = second.results / "again"
        assert [sample["status"] for sample in samples(again)] == ["ok"]
        (raw,) = again.glob("hosts/local/raw/*.json")
        assert "fio-3.33-mine" in raw.read_text()
        assert [path.read_text() for path in again.glob("hosts/local/given/*/mine.patch")] == [PATCH]
        software = json.loads((again / "hosts/local/environment.json").read_text())["software"]
        for name in ("libpmem1", "e2fsprogs", "libext2fs2", "mount"):
            assert software[name] == run("dpkg-query", "-Wf", "${Version}", name)
