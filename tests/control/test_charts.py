"""The charts' files, as an XML parser and Poppler read them."""

import math
import re
import shutil
import statistics
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.build import write_report
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.vega import wrapped
from scipy import stats

from tests.support.native import BIN
from tests.support.reports import fail, report_again, reported, small_study, steady
from tests.support.synthetic import environment, make_run, target

SVG = "{http://www.w3.org/2000/svg}"
RATE = {"rate": {"unit": "op/s", "better": "higher"}}


def poppler(tool, file, *rest):
    return subprocess.check_output([tool, file, *rest], text=True)


def printed(file):
    return " ".join(poppler("pdftotext", file, "-raw", "-").split())


def first_chart(path, suffix="svg"):
    return min(path.glob(f"charts/01*.{suffix}"))


def placed(element, x=0.0, y=0.0):
    """Every element, with where it is on the sheet."""
    if moved := re.match(r"translate\(([^,]+),([^)]+)\)", element.get("transform", "")):
        x, y = x + float(moved[1]), y + float(moved[2])
    yield element, x, y
    for child in element:
        yield from placed(child, x, y)


def one_point(values):
    study = small_study({"each": []}, {"matrix": {}, "kinds": {}, "metrics": RATE})
    return study, steady(then=lambda sample: sample.metrics.update(rate=values[sample.round - 1]))


@pytest.mark.slow
def test_a_real_runs_charts_fit_a_column_with_their_warnings_and_no_caption(tmp_path):
    run = shutil.copytree(Path(__file__).parents[1] / "data/runs/format-1-pmem-fio", tmp_path / "run")
    report_again(run)
    pdfs, captions = sorted(run.glob("charts/*.pdf")), (run / "charts/captions.txt").read_text()
    assert [file.with_suffix(".svg") for file in pdfs] == sorted(run.glob("charts/*.svg"))
    assert len(pdfs) >= 5
    for file in pdfs:
        width, height = re.search(r"Page size: +(\S+) x (\S+)", poppler("pdfinfo", file)).groups()
        assert float(width) / 72 == pytest.approx(3.33, abs=0.01)
        assert float(height) / 72 < 9
        fonts = poppler("pdffonts", file).splitlines()[2:]
        assert fonts
        assert all(re.search(r"CID TrueType +\S+ +yes", font) for font in fonts)
        root = ElementTree.parse(file.with_suffix(".svg")).getroot()
        shrunk = float(width) / float(root.get("viewBox").split()[2])
        assert min(float(text.get("font-size")[:-2]) for text in root.iter(f"{SVG}text")) * shrunk > 6.5
        words = printed(file)
        assert "Emulated storage" in words
        assert "Smoke scale" in words
        assert ('Flagged "mixed-pages"' in words) == ("libpmem" in file.name or "-over-" in file.name)
        assert not re.search("Figure|Ratio map|over rounds", words)
        assert file.stem in captions
    assert "Figure 1: random reads and writes with psync." in captions


@pytest.mark.parametrize("values", [(90, 100, 115), (40, 100, 160), (50, 100), (0, 5, 40), (-30, 5, 10)])
def test_each_round_is_a_point_and_the_whisker_is_whole(tmp_path, values):
    reported(tmp_path, *one_point(values), rounds=len(values))
    shapes = list(placed(ElementTree.parse(first_chart(tmp_path)).getroot()))
    texts = [element.text or "" for element, _, _ in shapes if element.tag == f"{SVG}text"]
    scaled = math.log if "rate (op/s, log)" in texts else float
    tips = [(it.findtext(f"{SVG}title") or "", y) for it, _, y in shapes]
    dots = [y for tip, y in tips if tip.startswith("round ")][: len(values)]
    slope = (dots[-1] - dots[0]) / (scaled(values[-1]) - scaled(values[0]))

    def height(value):
        return dots[0] + slope * (scaled(value) - scaled(values[0]))

    assert dots == pytest.approx([height(value) for value in values], abs=0.05)
    there, back = (math.log, math.exp) if min(values) > 0 else (float, float)
    logs = [there(value) for value in values]
    low, high = map(back, stats.t.interval(0.95, len(logs) - 1, statistics.mean(logs), stats.sem(logs)))
    low = max(low, 0) if min(values) == 0 else low
    upright = [(y, float(it.get("y2"))) for it, _, y in shapes if it.get("x2") == "0" and it.get("y2")]
    start, length = min(upright, key=lambda line: line[1])
    assert (start, start + length) == pytest.approx((height(low), height(high)), abs=0.5)
    # The panel is 120 points high, and its x axis is the lowest level line.
    floor = max(y for it, _, y in shapes if it.get("y2") == "0")
    assert floor - 120.01 <= start + length < start <= floor + 0.01


def test_a_wild_interval_does_not_flatten_the_rounds(tmp_path):
    reported(tmp_path, *one_point((50, 100)), rounds=2)
    assert "rate (op/s, log)" in printed(first_chart(tmp_path, "pdf"))


def test_a_study_without_figures_or_claims_gets_a_chart_with_units_and_intervals(tmp_path):
    assert reported(tmp_path, small_study(claims={})) == []
    chart = first_chart(tmp_path).read_text()
    assert "rate (op/s)" in chart
    assert "wait (ms)" in chart
    assert "threads=1 xfs bs=4k: 130 op/s (95% interval 130 op/s to 130 op/s), 6 rounds" in chart
    assert "Emulated" not in chart


def test_a_gap_breaks_the_line_and_series_differ_without_colour(tmp_path):
    study = small_study({"each": []}, {"matrix": {"threads": [1, 2, 3]}})
    reported(tmp_path, study, steady(then=lambda s: fail(s, "timeout") if s.point["threads"] == 2 else None))
    chart = ElementTree.parse(first_chart(tmp_path))
    paths = list(chart.iter(f"{SVG}path"))
    lines = [path for it in chart.findall(".//*[@stroke-width='0.8']") for path in it.iter(f"{SVG}path")]
    assert [(line.get("d").count("M"), line.get("d").count("L")) for line in lines] == [(2, 0), (2, 0)]
    assert len({line.get("stroke-dasharray") for line in lines}) == 2
    assert len({path.get("d") for path in paths if "threads=1" in (path.findtext(f"{SVG}title") or "")}) == 2
    assert "threads=2: no value (timeout)" in first_chart(tmp_path).read_text()


def test_a_users_labels_are_printed_as_typed(tmp_path):
    modes = ["$x^2$", "a<b&c", "Жёсткий", "δίσκος", "datum.x'\\", "日本語", "bell\x07"]
    figure = {"title": "T", "workload": "w", "metrics": ["rate"], "x": "filesystem", "series": "mode"}
    study = small_study({"each": []}, {"matrix": {"mode": modes}, "metrics": RATE}, figures=[figure])
    reported(tmp_path, study, rounds=2)
    texts = [text.text for text in ElementTree.parse(first_chart(tmp_path)).iter(f"{SVG}text")]
    assert {f"mode={mode}" for mode in (*modes[:-1], "bell?")} <= set(texts)
    assert all(mode in printed(first_chart(tmp_path, "pdf")) for mode in modes[:5])


def test_no_chart_of_an_earlier_report_keeps_a_hosts_name(tmp_path):
    reported(tmp_path, hosts={"rack9": environment({"t": target()})})
    mine = [tmp_path / "charts" / name for name in ("mine.pdf", "01-final.pdf", "2027-paper.svg")]
    for file in mine:
        file.write_text("kept")
    write_report(tmp_path, anonymous=True)
    assert not list(tmp_path.glob("charts/*rack9*"))
    assert "rack9" not in (tmp_path / "charts/captions.txt").read_text()
    assert [file.read_text() for file in mine] == ["kept"] * 3


@pytest.mark.parametrize(("limit", "has_charts"), [("-v", False), ("-Sv", True)])
def test_under_a_memory_limit_the_verdicts_and_the_page_are_still_written(tmp_path, limit, has_charts):
    make_run(tmp_path, small_study(), steady())
    argv = ["sh", "-c", f'ulimit {limit} 4000000; exec "$@"', "sh", BIN / "fsrig", "report", tmp_path]
    said = subprocess.check_output(argv, text=True)
    assert "holds" in said
    for text in (said, (tmp_path / "report.html").read_text()):
        assert text.count("could not be drawn") == (not has_charts)
    assert bool(list(tmp_path.glob("charts/*.pdf"))) == has_charts


def texts_of(file):
    shapes = placed(ElementTree.parse(file).getroot())
    return [(" ".join(it.itertext()), x, y) for it, x, y in shapes if it.tag == f"{SVG}text"]


def test_a_label_is_level_with_its_mean_and_an_axis_with_one_value_is_not_drawn(tmp_path):
    figure = {"title": "T", "workload": "w", "metrics": ["rate"], "x": "threads", "panels": ["mode"]}
    matrix = {"threads": [7], "mode": ["only"]}
    study = small_study({"each": []}, {"matrix": matrix, "metrics": RATE}, figures=[figure])
    values = {"xfs": (80, 100, 125), "ext4": (40, 50, 62.5)}
    measure = steady(then=lambda it: it.metrics.update(rate=values[it.filesystem][it.round - 1]))
    reported(tmp_path, study, measure, rounds=3)
    texts = texts_of(first_chart(tmp_path))
    assert {"xfs", "ext4", "filesystem"} <= {text for text, _, _ in texts}
    assert not [text for text, _, _ in texts if re.search("threads|mode|7$", text)]
    assert "threads=7 mode=only" in (tmp_path / "report.html").read_text()
    shapes = list(placed(ElementTree.parse(first_chart(tmp_path)).getroot()))
    for mean in ("100", "50"):
        _, marker = (y for it, _, y in shapes if f": {mean} op/s (" in (it.findtext(f"{SVG}title") or ""))
        _, label = max((x, y) for text, x, y in texts if text == mean)
        assert label == pytest.approx(marker, abs=2)


@pytest.mark.parametrize("room", [10, 40, 75])
def test_a_label_is_wrapped_only_between_words(room):
    label = "warm_read_bandwidth of xfs-large-folios (MiB/s)"
    assert wrapped(label, room).split() == label.split()
