"""What depends on Ansible's version. `make test-newest-ansible` runs these with the newest."""

import json
import re
import shlex

import pytest

from tests.support import manual
from tests.support.native import BIN, ROOT, Lab, samples

pytestmark = [pytest.mark.root, pytest.mark.slow]
STUDY = "{rounds: 1, filesystems: [ext4], workloads: {w: {tool: command, run: touch f}}}"
FIO = "{tool: fio, options: {ioengine: psync, rw: read, size: 4m, runtime: 1}}"


@pytest.mark.long
def test_no_playbook_uses_anything_deprecated():
    with Lab() as lab:
        # fsrig's callback does not print the warnings of skipped tasks.
        lab.env |= {"ANSIBLE_STDOUT_CALLBACK": "default", "ANSIBLE_DISPLAY_SKIPPED_HOSTS": "true"}
        study = lab.write("study.yml", STUDY.replace("{w:", f"{{f: {FIO}, w:"))
        example = manual.own_playbook()
        # Lab fails at any deprecation warning.
        lab.playbook("discover")
        lab.playbook("bench", "--check", bench_study=study)
        lab.playbook("provision")
        assert [each["status"] for each in samples(lab.bench(study))] == ["ok", "ok"]
        lab.playbook("teardown")
        assert not (lab.home / "mnt0/scratch").is_mount()
        lab.playbook(lab.write("mine.yml", example))


def test_vaulted_values_are_hidden_wherever_they_are_set():
    with Lab(cpu_governor="powersave") as lab:
        lab.write("password", "word")
        vault = [BIN / "ansible-vault", "encrypt", "--vault-password-file", "password"]
        lab.write("group_vars/all.yml", "mine: SECRET1\nfio_git_ref: SECRET2")
        lab.run([*vault, "group_vars/all.yml"])
        vault[1] = "encrypt_string"
        lab.run([*vault, "-n", "fio_sha256", "SECRET3", "--output", "inline"])
        lab.write("host_vars/local.yml", "fio_git_url: '{{ mine }}'\n" + (lab.home / "inline").read_text())
        lab.env["ANSIBLE_VAULT_PASSWORD_FILE"] = "password"
        run = lab.bench(lab.write("study.yml", STUDY))
        settings = json.loads((run / "hosts/local/settings.json").read_text())
        assert settings["cpu_governor"] == "powersave"
        assert {settings[name] for name in ("fio_git_url", "fio_git_ref", "fio_sha256")} == {"hidden"}
        files = (path for path in run.rglob("*") if path.is_file())
        assert not [path for path in files if re.search(rb"SECRET\d", path.read_bytes())]


def test_a_control_node_that_is_measured_is_warned_of_ansibles_default_polling():
    with Lab(ansible_python_interpreter="/usr/bin/python3") as lab:
        lab.env["ANSIBLE_CONFIG"] = str(
            lab.write("ansible.cfg", f"[defaults]\ncollections_path = {ROOT}/collections")
        )
        output = lab.playbook("bench", "--check", bench_study=lab.write("study.yml", STUDY)).stdout
        assert "Set internal_poll_interval = 0.01" in " ".join(output.split())


def test_a_terminal_gets_progress_bars_and_keeps_ansibles_warnings():
    with Lab(kernel_arg="nosmt") as lab:
        lab.env |= {"TERM": "xterm", "COLUMNS": "200"}
        command = shlex.join(lab.command("bench", bench_study=lab.write("study.yml", STUDY)))
        lab.run(["script", "-qec", command, "typescript"])
        output = (lab.home / "typescript").read_bytes().decode()
    lines = on_screen(output)
    assert sum("Did you mean kernel_args?" in line for line in lines) == 1
    assert sum("[WARNING]" in line for line in lines) == 1
    assert sum("scale, seed" in line for line in lines) == 1, lines
    [bar] = [line for line in lines if "━" in line]
    assert re.match(r"local +━+ +1/1 +done", bar)


def on_screen(output):
    """The lines that are left once a terminal has moved the cursor up and erased lines."""
    lines = [""]
    for part in re.split(r"(\n|\x1b\[[\d;?]*[A-Za-z])", output):
        if part == "\n":
            lines.append("")
        elif part == "\x1b[1A":
            lines.pop()
        elif part == "\x1b[2K":
            lines[-1] = ""
        elif not part.startswith("\x1b"):
            lines[-1] += part.replace("\r", "")
    return lines
