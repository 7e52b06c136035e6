"""What counts as a secret, and that none leaves a run of any format."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.action.bench_open import resume_command
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records import secrecy
from ansible_collections.fsrig.testbed.plugins.plugin_utils.redaction import Secrets
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report import handover
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study import withheld
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import SHIPPED

from tests.support.native import samples
from tests.support.reports import fail, small_study, steady
from tests.support.rerunning import begin
from tests.support.sharing import exported, found_in
from tests.support.synthetic import environment, make_run

SAVED = Path(__file__).resolve().parents[1] / "data/runs"
PLANTED = r"Pl4nted\w*"


@pytest.mark.parametrize(
    "text",
    [
        "git clone https://me:@S@@git.invalid/fio",
        "https://@S@@git.invalid/fio",
        "https://files.invalid/a?b=1&X-Amz-Signature=@S@&c=2",
        "https://files.invalid/a?private_token=@S@",
        '"https://me:@S@..." is a URL.',
        "ro rd.iscsi.password=@S@ quiet",
        "netroot=iscsi:@S@@192.0.2.1::3260::iqn.x",
        "systemd.set_credential=@S@",
        "PGPASSWORD='@S@' psql",
        'export AWS_SECRET_ACCESS_KEY="@S@"',
        "MYSQL_PWD=@S@; mysql",
        "OPENAI_KEY=@S@",
        "mount -o user=me,password=@S@,vers=3",
        "opts=user=me,pass=@S@",
        "sysbench --mysql-password=@S@ run",
        "tool --api-key @S@ --go",
        'curl -H "Authorization: Bearer @S@" x',
        "curl -s -u me:@S@ x",
        "sshpass -p @S@ ssh",
        '{"ansible_become_password": "@S@", "n": 1}',
        "env: {apiToken: @S@, N: 1}",
        "[client]\npassword = @S@\n",
        "-----BEGIN OPENSSH PRIVATE KEY-----\n@S@\n-----END OPENSSH PRIVATE KEY-----",
    ],
)
def test_a_name_or_a_place_shows_a_secret(text):
    hidden = text.replace("//me:", "//").replace("@S@", "hidden")
    assert Secrets().hide(text.replace("@S@", "Pl4nted-Value9")) == hidden


@pytest.mark.parametrize(
    "text",
    [
        "keys=1000 key_size=512 tokens_per_second=12.5 --key-size 512 cipher=aes-xts-plain64",
        "ms_per_token=12.5ms pass=2 passes=3 bypass=cache sort_key=timestamp key=4096",
        '{"token": 1234567, "max_tokens": "4096", "primary_key": "id"}',
        "--vault-password-file secret.txt --ask-become-pass -i lab PWD=/root",
        'CONFIG_MODULE_SIG_KEY="certs/signing_key.pem" rd.luks.key=/etc/luks.key CONFIG_SECRETMEM=y',
        "PGPASSWORD=$DB_PASSWORD token = strtok(line, sep); password=getenv(name)",
        "ssh://git@git.invalid/fio https://git.invalid/commit/?id=67719e1339ab http://localhost:8080/a@b",
        "sudo: a password is required. To erase it, add: -e storage_erase=erase-3f9c1a7e",
    ],
)
def test_innocent_text_stays(text):
    assert Secrets().hide(text) == text


def test_a_known_secret_changes_no_number_and_no_name():
    secrets = Secrets()
    secrets.learn({"env": {"PASSWORD": "sysbench", "DB_PASSWORD": "1000"}})
    record = {"tool": "sysbench", "stdout": "1000 ops, by sysbench", "env": {"DB_PASSWORD": "1000"}}
    assert secrets.record(record) == record | {
        "stdout": "1000 ops, by hidden",
        "env": {"DB_PASSWORD": "hidden"},
    }


def test_no_shipped_study_has_anything_withheld():
    for path in SHIPPED.glob("*.yml"):
        secrets = Secrets()
        withheld.learn_file(secrets, path.name, path.read_bytes())
        assert not secrets.labels, path


def test_the_resume_command_takes_its_secrets_from_the_environment():
    argv = ["x", "-e", "ansible_password=Pl4nted1", "-e", '{"url": "https://me:Pl4nted2@a.invalid"}', ""]
    command = resume_command(argv, "r").replace("ansible-playbook", r"printf '%s\n'")
    assert "Pl4nted" not in command
    unset = subprocess.run(["sh", "-c", command], capture_output=True, text=True)
    assert unset.returncode and "FSRIG_SECRET_ANSIBLE_PASSWORD" in unset.stderr
    names = [it.partition(":")[0] for it in command.split("${")[1:]]
    given = dict(zip(names, ("Pl4nted1", "me:Pl4nted2"), strict=True))
    said = subprocess.check_output(["/bin/sh", "-c", command], env=given, text=True)
    assert said.splitlines() == [*argv[1:], "-e", "bench_run=r"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["format-1-crash", "format-2-plain"])
def test_an_earlier_run_gives_no_secret_away(tmp_path, capsys, name):
    run = shutil.copytree(SAVED / name, tmp_path / name)
    (host,) = run.glob("hosts/*")
    study, facts = (json.loads(path.read_text()) for path in (run / "study.json", host / "environment.json"))
    next(iter(study["workloads"].values()))["env"] |= {"API_TOKEN": "Pl4nted1", "keys": "1000"}
    facts["cmdline"] += " rd.iscsi.password=Pl4nted2"
    facts["tools"]["fio"] = {"version": "3.33", "source": "https://a.invalid/Pl4nted3/fio.tar?k=Pl4nted4"}
    lines = samples(run)
    lines[0]["commands"][0]["env"]["API_TOKEN"] = "Pl4nted1"
    lines[0]["flags"]["cached"] = "It said Pl4nted1 and Pl4nted2."
    (host / "samples.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    (run / "study.json").write_text(json.dumps(study))
    (host / "environment.json").write_text(json.dumps(facts))
    (host / "settings.json").write_text('{"fio_tarball": "hidden"}')
    for name in ("report.txt", "details.txt"):
        (run / name).write_text("Pl4nted1, in the report of an earlier release")
    (run / "prod.env").write_text("A=Pl4nted5")
    (run / "link").symlink_to(run / "prod.env")

    archive, folder = exported(run, tmp_path / "out")
    assert not found_in([archive, *folder.rglob("*")], PLANTED)
    assert [it["metrics"] for it in samples(folder)] == [it["metrics"] for it in lines]
    assert '"keys": "1000"' in (folder / "study.json").read_text()
    assert main(["compare", str(archive), str(run)]) == main(["status", str(run)]) == 0
    said = capsys.readouterr().out
    assert "Pl4nted" not in said and "FSRIG_SECRET_API_TOKEN (a value in workloads." in said


STUDY = """
filesystems: [xfs]
workloads:
  w: {tool: command, run: sh $FSRIG_FILES/kit/go.sh, files: [kit], env: {DB_PASSWORD: "it's Pl4nted1"}}
scales:
  smoke: {workloads: {w: {env: {DB_PASSWORD: Pl4nted2}}}}
"""


def test_a_rerun_asks_for_what_was_withheld_and_then_has_the_real_study(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(handover, "write_report", lambda folder: "")
    (kit := tmp_path / "kit").mkdir()
    (tmp_path / "study.yml").write_text(STUDY)
    (tmp_path / "outside").write_text("Pl4nted3 and more")
    (kit / "go.sh").write_text("tool --token=Pl4nted4 --keys=1000\n")
    (kit / ".env").write_text("ANY=Pl4nted5\n")
    (kit / "link").symlink_to("../outside")
    (kit / "same.sh").symlink_to("go.sh")
    run = begin(tmp_path / "study.yml", tmp_path / "run")
    assert begin(run.path, tmp_path / "own", scale="smoke").study.workloads["w"].files["kit/link"].read() == (
        b"Pl4nted3 and more"
    )

    archive, folder = exported(run.path, tmp_path / "out")
    assert not found_in(folder.rglob("*"), PLANTED)
    given = {"DB_PASSWORD": "it's Pl4nted1", "TOKEN": "Pl4nted4"}
    given |= {"FILE_KIT_ENV": kit / ".env", "FILE_KIT_LINK": tmp_path / "outside"}
    assert main(["plan", str(archive)]) == 0
    with pytest.raises(FsrigError) as refusal:
        begin(archive, tmp_path / "again")
    for text in (
        str(refusal.value),
        (folder / "RERUN.md").read_text(),
        capsys.readouterr().out.partition("SHA")[2],
    ):
        assert all(f"FSRIG_SECRET_{name}" in text for name in given), text
    for name, value in given.items():
        monkeypatch.setenv(f"FSRIG_SECRET_{name}", str(value))
    again, real = (it.study.workloads["w"] for it in (begin(archive, tmp_path / "again"), run))
    assert again.env == real.env
    assert {name: it.read() for name, it in again.files.items()} == {
        n: it.read() for n, it in real.files.items()
    }

    (tmp_path / "study.yml").write_text(STUDY.replace("Pl4nted1", "Pl4nted6"))
    with pytest.raises(FsrigError, match="DB_PASSWORD was hidden and is now hidden"):
        begin(tmp_path / "study.yml", run.path)


def test_a_vaulted_value_is_hidden_by_the_runs_list_or_nothing_is_written(tmp_path, capsys):
    run = make_run(
        tmp_path, small_study(), steady(), {"a": environment(cmdline="ro mine=Pl4nted1")}, rounds=1
    )
    known = Secrets()
    known.add_vaulted("kernel_args", "quiet mine=Pl4nted1")
    known.add_vaulted("unused", "Pl4nted2")
    secrecy.save_listed(run.host("a"), known, run.host("a").environment)
    assert (
        Run.open(tmp_path)
        .measured()
        .hosts[0]
        .environment["cmdline"]
        .startswith("ro mine=__hidden_KERNEL_ARGS")
    )
    listed = tmp_path / "hosts/a/.secrets.json"
    assert "Pl4nted2" not in listed.read_text()
    listed.write_text(listed.read_text().replace("Pl4nted1", "Pl4nted0"))
    assert main(["report", str(tmp_path)]) == 2
    assert ".secrets.json does not match its checksum" in capsys.readouterr().err


def test_control_characters_do_not_reach_the_terminal(tmp_path, capsys):
    make_run(
        tmp_path, small_study(), steady(then=lambda it: fail(it, reason="\x1b]0;title\x07\x9b2J\r")), rounds=1
    )
    assert main(["status", str(tmp_path)]) == 0
    assert main(["status", str(tmp_path / "\x1b[2J")]) == 2
    said = "".join(capsys.readouterr())
    assert r"\x1b]0;title" in said and said.replace("\n", "").isprintable()
