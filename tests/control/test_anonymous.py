"""`--anonymous`: only what is listed leaves, and the verdicts stay."""

import json
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report import exports, handover
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.summary import Summary
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run

from tests.support.reports import fail, small_study, steady
from tests.support.rerunning import begin
from tests.support.sharing import derived, exported, found_in
from tests.support.synthetic import environment, make_run, plausible, target

SAVED = Path(__file__).resolve().parents[1] / "data/runs"
STUDY = """
title: Night on rack9  # by alice
filesystems: [xfs, ext4]
workloads:
  w:
    tool: command
    files: [go.sh]
    env: {PEER: alice@rack9.example.org, OTHER: 192.0.2.7}
    run: sh $FSRIG_FILES/go.sh /home/alice/data
claims:
  c: {metric: elapsed, compare: {filesystem: [xfs, ext4]}, expect: same}
"""
# The charts name their library, Vega, but never between slashes or before a dash.
NAMES = (
    r"(?i)rack9|example\.org|/vega/|vega-(?:night|ssd|vg)|alice|192\.0\.2|sn7741q|41686bd0|backupd|0xffff8"
)
SAID = "alice@rack9 (192.0.2.7): backupd read /srv/vega/x on SN7741Q"


def leaky(tmp_path):
    (tmp_path / "study.yml").write_text(STUDY)
    (tmp_path / "go.sh").write_text("echo RACK9 > file\n")
    begun = begin(tmp_path / "study.yml", tmp_path / "vega-night")
    cmdline = "root=/dev/mapper/vega-vg ip=192.0.2.7 mitigations=off owner=alice"
    tools = {"fio": {"version": "3.33", "source": "/home/alice/fio", "path": "/srv/vega/fio", "patches": []}}
    facts = environment(
        {"vega-ssd": target()}, machine_id="41686bd0", cmdline=cmdline, tools=tools, later=SAID
    )
    fill = plausible(begun.study)

    def measure(sample):
        fill(sample)
        sample.proof |= {"later": SAID, "absent": {"x": SAID}, "others": {"cpu": 0.5, "cpu_by": "backupd"}}
        sample.proof["mount_options"] += [
            "addr=192.0.2.7",
            "user=alice",
            "lowerdir=/srv/vega/x",
            "logbsize=32k",
        ]
        sample.commands[0] |= {"user": "alice", "cwd": "/srv/vega/x"}
        sample.flags["disturbed"], sample.files = SAID, {"/srv/vega/job": SAID}
        sample.monitors = {"perf": {"symbols": {"xfs_write": 9, "0xffff8123": 2, "bpf_prog_1_backupd": 1}}}
        if sample.round == 1:
            fail(sample, reason=SAID)

    run = make_run(begun.path, begun.study, measure, {"vega": facts}, typed="study.yml")
    host = run.host("vega")
    host.save_settings({"fsrig_mount_root": "/srv/vega/x"})
    host.save_config("", b'CONFIG_DEFAULT_HOSTNAME="rack9"\nCONFIG_HZ=250\n')
    for sample in host.samples:
        host.save_details(sample.id, {"stacks": {"write;bpf_prog_1_backupd": 40, "write;0xffff8123": 60}})
        host._save_raw(sample.id, [{"argv": ["uname"], "stdout": SAID, "stderr": ""}])
    (run.path / "notes.txt").write_text(SAID)
    return run


def verdicts(path):
    """All of claims.json that is not a name or a sentence."""
    claims = json.loads(exports.claims_json(Summary(Run.open(path).measured())))["claims"]
    groups = [
        [{key: it for key, it in group.items() if key not in ("reason", "hosts")} for group in each["groups"]]
        for each in claims
    ]
    causes = [[cause["kind"] for cause in (each["why"] or {}).get("causes", [])] for each in claims]
    return [(each["id"], each["verdict"], each["more_rounds"]) for each in claims], groups, causes


@pytest.mark.slow
def test_an_anonymous_archive_names_nothing_and_still_reports_compares_and_reruns(tmp_path, monkeypatch):
    run = leaky(tmp_path)
    archive, folder = exported(run.path, tmp_path / "out", "--anonymous")
    assert archive.name == "run-1-anonymous.tar.gz"
    assert not found_in([archive, *folder.rglob("*")], NAMES)
    assert not list(folder.glob("hosts/*/raw"))
    assert verdicts(folder) == verdicts(run.path)
    host = Run.open(folder).host("host1")
    assert (host.finished, host.damage(), host.config("")) == (True, [], "CONFIG_HZ=250")
    assert host.environment["cmdline"] == "mitigations=off"
    assert host.samples[0].proof["mount_options"] == ["rw", "noatime", "logbsize=32k"]
    assert host.details(host.samples[0].id) == {"stacks": {"write;[unknown]": 100}}
    assert main(["compare", str(archive), str(run.path)]) == 0

    with pytest.raises(FsrigError, match=r"FSRIG_SECRET_LOGIN \(a value in workloads.w.env.PEER\)"):
        begin(archive, tmp_path / "again")
    for name in ("LOGIN", "ADDRESS", "HOME", "HOST_2", "HOST_3"):
        monkeypatch.setenv(f"FSRIG_SECRET_{name}", "mine")
    assert begin(archive, tmp_path / "again").study.workloads["w"].run == "sh $FSRIG_FILES/go.sh mine/data"


@pytest.mark.slow
def test_an_anonymous_report_names_nothing(tmp_path, capsys):
    run = leaky(tmp_path)
    measured = (run.path / "hosts/vega/samples.jsonl").read_bytes()
    assert main(["report", str(run.path), "--anonymous"]) == 0
    (tmp_path / "said").write_text(capsys.readouterr().out.partition("Report: ")[0])
    assert not found_in([*derived(run.path), tmp_path / "said"], NAMES)
    assert "run: sh $FSRIG_FILES/go.sh" in (run.path / "details.txt").read_text()
    assert (run.path / "hosts/vega/samples.jsonl").read_bytes() == measured


@pytest.mark.parametrize("saved", sorted(SAVED.iterdir()), ids=lambda path: path.name)
def test_a_real_run_keeps_its_verdicts(tmp_path, monkeypatch, saved):
    monkeypatch.setattr(handover, "write_report", lambda folder: "")
    _, folder = exported(saved, tmp_path / "out", "--anonymous")
    assert verdicts(folder) == verdicts(saved)
    assert Run.open(folder).study == Run.open(saved).study
    assert not found_in(folder.glob("hosts/**/*"), r"/dev/|/tmp/|/mnt/|/root|=UUID=")


@pytest.mark.parametrize("name", ["xfs", "a", "true", "4096", "host2"])
def test_a_host_named_like_the_data_leaves_it_whole(tmp_path, monkeypatch, name):
    monkeypatch.setattr(handover, "write_report", lambda folder: "")
    run = make_run(tmp_path / "run", small_study(), steady(), {name: environment()}, rounds=2)
    _, folder = exported(run.path, tmp_path / "out", "--anonymous")
    assert (Run.open(folder).request.hosts, Run.open(folder).study) == (["host1"], run.study)
    assert verdicts(folder) == verdicts(run.path)
