"""The derived files of a run."""

import csv
import dataclasses
import re
from xml.etree import ElementTree

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.folder import save_run
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report import figures, page
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.build import write_report
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.narrow import against_itself

from tests.support.reports import fail, report_again, reported, small_study, steady
from tests.support.synthetic import environment, make_run, plausible, target

STUDIES = ("pmem-fio", "concurrent-writes", "dax-msync", "mmap-faults", "raid-server")


def rows(path):
    with (path / "samples.csv").open(newline="") as stream:
        return list(csv.DictReader(stream))


def derived(path):
    files = [
        path / name for name in ("samples.csv", "claims.json", "report.txt", "details.txt", "report.html")
    ]
    charts = (file for file in path.glob("charts/*") if file.suffix != ".pdf")
    return {str(file.relative_to(path)): file.read_text() for file in (*files, *charts)}


def test_the_csv_has_a_row_for_each_metric_and_a_gap_has_no_value(tmp_path):
    def spoil(sample):
        if sample.round == 1:
            fail(sample, "invalid")
        elif sample.round == 2:
            sample.metrics["wait"] = None

    reported(tmp_path, measure=steady(then=spoil), rounds=3)
    table = rows(tmp_path)
    assert ",".join(table[0]) == (
        "host,target,kernel,round,attempt,sample,filesystem,workload,bs,threads,metric,value,unit,status,counted"
        ",run,flags"
    )
    assert len(table) == 3 * 2 * 4 * 3
    assert all((row["value"] == "") == (row["status"] != "ok") for row in table)
    assert {(row["round"], row["status"]) for row in table if row["metric"] == "wait"} == {
        ("1", "invalid"),
        ("2", "too-fast"),
        ("3", "ok"),
    }


def test_an_interrupted_attempt_is_shown_and_not_counted(tmp_path):
    host = make_run(tmp_path, small_study(), steady()).host("alpha")
    before = report_again(tmp_path)
    block = dataclasses.replace(
        host.blocks[0], id="cut", slot="cut", outcome="interrupted", reason="Rebooted."
    )
    host.save_block(block)
    wild = dataclasses.replace(host.samples[0], id="cut_1", block="cut", metrics={"rate": 1e9})
    host.add_samples([wild, dataclasses.replace(wild, id="cut_2", status="crashed", reason="BUG at inode.c")])
    assert report_again(tmp_path) == before
    assert {row["sample"] for row in rows(tmp_path) if row["counted"] == "false"} == {"cut_1", "cut_2"}
    assert "BUG at inode.c" in derived(tmp_path)["report.txt"]
    assert "cut was interrupted. Rebooted." in derived(tmp_path)["report.html"]


@pytest.mark.parametrize("blocks", [0, 1, 3, 7])
def test_an_unfinished_run_is_reported_as_such(tmp_path, blocks):
    make_run(tmp_path, small_study(), steady(), blocks=blocks)
    if blocks:
        with (tmp_path / "hosts/alpha/samples.jsonl").open("a") as stream:
            stream.write('{"id": "torn')
    (claim,) = report_again(tmp_path)
    assert claim["verdict"] == ("holds" if blocks == 7 else "inconclusive")
    assert f"unfinished, with {4 * blocks} of 48 samples" in derived(tmp_path)["report.txt"]


def test_a_host_that_was_never_reached_is_not_forgotten(tmp_path):
    run = make_run(tmp_path, small_study(), steady())
    run.request.hosts.append("beta")
    save_run(run.path, run.request, run.study)
    assert [(claim["host"], claim["verdict"]) for claim in report_again(tmp_path)] == [
        ("alpha", "holds"),
        ("beta", "not-testable"),
    ]


@pytest.mark.parametrize("name", STUDIES)
@pytest.mark.slow
def test_every_shipped_study_gets_its_verdicts_and_figures(tmp_path, name):
    study = load_study(name, "quick")
    targets = {"d": target(4, backing="disk", emulated=True), "r": target(4, backing="ram", emulated=True)}
    claims = reported(tmp_path, study, plausible(study), hosts={"alpha": environment(targets)}, rounds=3)
    assert {claim["id"] for claim in claims} == set(study.claims)
    assert all(claim["reason"].endswith(".") and "Emulated" in claim["emulation"] for claim in claims)
    files = derived(tmp_path)
    lines = (files["report.txt"] + files["details.txt"]).splitlines()
    # A link that is folded cannot be opened.
    assert all(len(line) <= 72 or re.fullmatch(r"<http\S+>", line) for line in lines)
    charts = [ElementTree.fromstring(text) for file, text in files.items() if file.endswith(".svg")]
    assert {figure.title for figure in study.figures} <= {chart.get("aria-label") for chart in charts}
    assert all("Emulated storage" in "".join(chart.itertext()) for chart in charts)


def test_the_plans_notes_and_the_samples_flags_are_printed(tmp_path):
    measure = steady(then=lambda s: s.flags.update(drifting="It was still rising."))
    host = make_run(tmp_path, small_study(), measure).host("alpha")
    host.save_plan(host.plan | {"notes": ["The runtime was cut."]}, finished=True)
    table = write_report(tmp_path)
    for text in (table, derived(tmp_path)["report.txt"], derived(tmp_path)["report.html"]):
        assert "The runtime was cut." in text
        assert ('"drifting" in 48 of 48' if text is table else "It was still rising.") in " ".join(
            text.split()
        )


def test_a_noise_check_resolves_less_on_a_noisier_host(tmp_path):
    study = small_study()
    against_itself(study, "xfs")

    def resolved(noise):
        path = tmp_path / str(noise)
        measure = plausible(study.model_copy(), noise=noise)
        make_run(path, study, measure, noise="xfs")
        return float(re.search(r"([\d.]+)% with its points pooled", " ".join(write_report(path).split()))[1])

    assert 0.5 < resolved(0.01) < 2.5
    assert 5 < resolved(0.1) < 25


def test_a_noise_check_tells_when_the_copies_differ(tmp_path):
    study = small_study()
    against_itself(study, "xfs")
    make_run(tmp_path, study, lambda s: steady(1.1 if s.filesystem == "xfs-a" else 1)(s), noise="xfs")
    assert "The two copies differ, by a ratio of 1.100" in write_report(tmp_path)


@pytest.mark.parametrize("text", ["=SUM(A1)", "+1+1", "-2+3", "@cmd", " =1", "\t=1", 'a,"b"\n=1'])
def test_a_formula_stays_text_in_the_csv(tmp_path, text):
    workload = {"matrix": {"mode": [text]}, "metrics": {"rate": {"unit": text, "better": "higher"}}}
    measure = steady(then=lambda sample: sample.metrics.update(rate=-5.0))
    reported(tmp_path, small_study({"each": []}, workload), measure, hosts={text: environment(kernel=text)})
    row = rows(tmp_path)[0]
    assert {row[name] for name in ("host", "kernel", "mode", "unit")} == {
        text if text[0] == "a" else f"'{text}"
    }
    assert row["value"] == "-5.0"


def test_a_terminal_is_sent_no_control_characters(tmp_path):
    measure = steady(then=lambda s: fail(s, "skipped", "\x1b[2Jgone\x07\udcff" + "x" * 200))
    make_run(tmp_path, small_study(title="\x1b]0;title\x07"), measure)
    for text in (write_report(tmp_path), derived(tmp_path)["report.txt"]):
        assert all(line.isprintable() and len(line) <= 72 for line in text.split("\n"))


def test_a_chart_that_fails_costs_nothing_else(tmp_path, monkeypatch):
    make_run(tmp_path, small_study(), steady())
    monkeypatch.setattr(figures, "plot_of", lambda *_: 1 / 0)
    table = write_report(tmp_path)
    assert "holds" in table
    assert "ZeroDivisionError" in table
    assert "could not be drawn" in derived(tmp_path)["report.html"]
    assert "Ratio map: xfs over ext4" in derived(tmp_path)["report.html"]


def test_a_page_that_fails_leaves_the_old_one_and_the_other_files(tmp_path, monkeypatch, capsys):
    make_run(tmp_path, small_study(), steady())
    (tmp_path / "report.html").write_text("old")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(page.Page, "html", full)
    assert main(["report", str(tmp_path)]) == 2
    assert "report.html: No space left on device" in capsys.readouterr().err
    assert derived(tmp_path)["report.html"] == "old"
    assert len(rows(tmp_path)) == 144
    assert not list(tmp_path.glob(".*"))


def test_a_rebuilt_report_is_the_same_wherever_the_folder_is(tmp_path):
    reported(tmp_path / "a")
    before = derived(tmp_path / "a")
    report_again((tmp_path / "a").rename(tmp_path / "b"))
    assert derived(tmp_path / "b") == before
