"""The manual's way from discovery to a comparison, on loop files; and the settings that a run keeps."""

import json
import re
import shlex

import pytest

from tests.support import journey
from tests.support.native import BIN, Lab, samples

pytestmark = [pytest.mark.root, pytest.mark.slow, pytest.mark.long]


def test_discover_run_export_rerun_and_compare():
    with Lab() as lab:
        folders = json.dumps({**lab.hosts["local"], "fsrig_prefix": f"{lab.home}/tools"})
        edits = [
            rf"/- \{{.*kind: loop/ s/(# )?- \{{.*/- {{name: {it}, kind: loop, size: 1g}}/" for it in "pq"
        ]
        host = f"localhost, -c local -e {shlex.quote(folders)}"
        assert journey.follow(lab.home, host, edits) == ["p", "q"]


def test_a_rerun_has_the_scale_of_its_run_and_keeps_no_secret():
    study = "{rounds: 1, filesystems: [ext4], workloads: {w: {tool: command, run: touch f}}}"
    secrets = {
        "ansible_become_password": "SECRET1",
        "fio_git_url": "https://me:SECRET2@git.invalid/fio?token=SECRET3",
        "storage_erase": ["erase-SECRET4"],
    }
    with Lab(bench_scale="published", cpu_governor="powersave", **secrets) as lab:
        first = lab.bench(lab.write("study.yml", study), "first", bench_scale="smoke")
        lab.write("password", "word")
        lab.write("vault.yml", "fio_git_ref: SECRET5")
        vault = ["--vault-password-file", "password"]
        lab.run([BIN / "ansible-vault", "encrypt", *vault, "vault.yml"])
        lab.run(
            [
                BIN / "ansible-vault",
                "encrypt_string",
                *vault,
                "-n",
                "fio_sha256",
                "SECRET6",
                "--output",
                "inline.yml",
            ]
        )
        given = [*vault, "-e", "@vault.yml", "-e", "@inline.yml"]
        output = lab.playbook("bench", *given, bench_study="results/first", bench_run="again").stdout
        assert "This repeats first, with the smoke scale, 1 round." in output
        again = lab.results / "again"
        assert [each["status"] for each in samples(first) + samples(again)] == ["ok", "ok"]
        settings = json.loads((again / "hosts/local/settings.json").read_text())
        assert settings["cpu_governor"] == "powersave"
        assert settings["fio_git_url"] == "https://hidden@git.invalid/fio"
        assert settings["fio_git_ref"] == settings["fio_sha256"] == "hidden"
        files = (path for path in again.rglob("*") if path.is_file())
        assert not [path for path in files if re.search(rb"SECRET\d", path.read_bytes())]
