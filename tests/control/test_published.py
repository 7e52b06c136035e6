"""A publication's own values in a figure: how they are read, kept and drawn."""

import shutil
from xml.etree import ElementTree

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs import consistency
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study

from tests.support.reports import reported
from tests.support.rerunning import begin

STUDY = """
source: {title: A paper, statistic: best, repeats: 3}
filesystems: [xfs, ext4]
workloads:
  w: {tool: fio, matrix: {bs: [4k, 64k], rw: [read, write]}, options: {size: 1m}}
figures:
  - {title: T, metrics: [bandwidth, latency_mean], x: bs, where: {rw: read}, published: VALUES}
scales: {published: {rounds: 9}}
"""
TABLE = "filesystem,bs,rw,bandwidth (MB/s),latency_mean\nxfs,4k,read,1048.5,12 us\next4,65536,read,2 GiB/s,\n"
READ = [
    ({"bs": 4096, "filesystem": "xfs"}, "bandwidth", 1_048_500_000),
    ({"bs": 4096, "filesystem": "xfs"}, "latency_mean", pytest.approx(0.000012)),
    ({"bs": 65536, "filesystem": "ext4"}, "bandwidth", 2_147_483_648),
]


def written(folder, table=TABLE, values="paper.csv"):
    folder.mkdir(exist_ok=True)
    (folder / "paper.csv").write_bytes(table if isinstance(table, bytes) else table.encode())
    (folder / "study.yml").write_text(STUDY.replace("VALUES", values))
    return folder / "study.yml"


def values_of(study):
    return [(it.point, it.metric, it.value) for it in study.figures[0].published]


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        TABLE + "xfs,4k,write,5,\n",  # for another figure
        "\ufeff" + TABLE.replace(",", ";").replace("\n", "\r\n") + ";;;;\r\n",
        TABLE.replace(",", "\t").encode("utf-16"),
        TABLE.replace(",", ", ").replace("xfs", '"XFS"').replace("(MB/s)", "[MB/s]"),
    ],
)
def test_a_csv_file_is_read_in_the_metrics_units(tmp_path, table):
    assert values_of(load_study(written(tmp_path, table))) == READ


def test_rows_in_the_study_are_read_alike(tmp_path):
    rows = "[{filesystem: xfs, bs: 4k, bandwidth: 1.0485 GB/s, latency_mean: 0.012 ms}]"
    assert values_of(load_study(written(tmp_path, values=rows))) == [
        (point, metric, pytest.approx(value)) for point, metric, value in [READ[0], (*READ[1][:2], 12e-6)]
    ]


@pytest.mark.parametrize(
    ("table", "said"),
    [
        (TABLE.replace(" (MB/s)", ""), r'paper.csv:2: "1048.5" has no unit'),
        (TABLE.replace("1048.5", '"1,048"'), r'paper.csv:2: "1,048" is not a number'),
        (TABLE.replace("1048.5", "1048,5"), "paper.csv:2: the cells do not match the header"),
        (TABLE.replace("MB/s", "Mb/s"), "cannot be converted"),
        (TABLE.replace("4k", "8k"), '"8k" is not a value of the axis bs'),
        (TABLE.replace("bandwidth", "bandwith"), 'Did you mean "bandwidth"'),
        (TABLE + "xfs,4096,read,7,\n", "paper.csv:4: an earlier row gives bandwidth"),
        ("bs,bandwidth\n4k,1 GB/s\n", "gives no filesystem"),
        ("Figure 1\n" + TABLE, "The first line must name each column"),
        ("", "has no value of bandwidth or latency_mean"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, table, said):
    with pytest.raises(FsrigError, match=rf"study.yml:7: figures.published: .*{said}"):
        load_study(written(tmp_path, table))


def test_the_file_is_kept_for_another_scale_and_may_change_before_a_resume(tmp_path):
    first = begin(written(tmp_path / "mine"), tmp_path / "first")
    edited = load_study(written(tmp_path / "mine", TABLE.replace("1048.5", "9")))
    consistency.require_same_study("first", first.study, edited)
    shutil.rmtree(tmp_path / "mine")
    assert values_of(begin(first.path, tmp_path / "again", scale="published").study) == READ


def test_they_are_drawn_beside_our_mean_and_our_best_of_three(tmp_path):
    def measure(sample):
        speed = (100, 400, 200, 800)[sample.round - 1]
        sample.metrics = {"bandwidth": speed * 2**20, "latency_mean": 1 / speed}

    study = load_study(written(tmp_path), only="filesystem=xfs")
    reported(tmp_path / "run", study, measure, rounds=4)
    (chart,) = map(ElementTree.parse, tmp_path.glob("run/charts/01*.svg"))
    tips = [it.text for it in chart.findall(".//{*}title") if "best" in it.text]
    assert tips == [
        *("published (best of 3): 1,000 MiB/s", "our best of 3: 400 MiB/s"),
        *("published (best of 3): 12 us", "our best of 3: 2.5 ms"),
    ]
    assert {"published (best of 3)", "our best of 3"} <= {it.text for it in chart.findall(".//{*}text")}
    assert "Not drawn: 1 published value" in (tmp_path / "run/report.html").read_text()


@pytest.mark.parametrize("name", ["concurrent-writes", "direct-ssd", "dm-crypt", "fast-commit"])
def test_a_shipped_studys_values_give_the_ratios_that_it_claims(name):
    study, checked = load_study(name, "published"), 0
    for claim in (
        it for it in study.claims.values() if it.expect.kind == "ratio" and it.expect.low and it.expect.high
    ):
        ((axis, sides),) = claim.compare.items()
        where = {key: values[0] for key, values in claim.where.items()}
        rows = [
            it for figure in study.figures if figure.workload == claim.workload for it in figure.published
        ]
        first, second = (next(it.value for it in rows if it.point == where | {axis: side}) for side in sides)
        assert claim.expect.low < first / second < claim.expect.high
        checked += 1
    assert checked == 3
