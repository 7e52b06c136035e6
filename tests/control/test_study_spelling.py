"""However a study or a bench_* value is typed, it means the same."""

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study import variables
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.model import Span, Study

from tests.support.studies import EXAMPLE, PaperRun, changed, load

SPELLINGS = [
    ("type: xfs", "type: XFS"),
    ("  xfs: {", "  XFS: {"),
    ("{type: ext4, mount", "{mount"),
    ("[xfs, ext4]", "[XFS, Ext4]"),
    *(("{bs: [4k,", f"{{bs: [{size},") for size in ("4K", "4KiB", "4096", "4 kB", '"4096"', "4k, 4K")),
    ("where: {bs: [4k, 64k]}", "where: {BS: [4096, 64KiB]}"),
    *(("runtime: 2", f"runtime: {time}") for time in ("2s", "2000ms", "2.0", "'2'", "[2]")),
    *(("1..2", threads) for threads in ("[1, 2]", "[1..2]", "'1..2'", "1 .. 2", "['1', 2.0]")),
    ("[100, 1000]", '["100", "1000"]'),
    ("each: [bs]", "each: bs"),
    ("tool: fio", "tool: FIO"),
    ("tool: fio", "tool: \uff46\uff49\uff4f"),
    ("expect: better", "expect: Better"),
    ("metric: bandwidth", "metric: Bandwidth"),
    *(("margin: 5%", margin) for margin in ("margin: 0.05", "margin: 5 %", "margin:", "")),
    *(("-m reflink=0", mkfs) for mkfs in ("[-m, reflink=0]", "'-m  reflink=0'", "-m\xa0reflink=0")),
    ("mount: noatime", "mount: [noatime]"),
    ("mount: noatime", "mount: -o noatime"),
    ("workloads:\n", "\t\nworkloads:\n"),
    ("    tool: fio\n", "    <<: {tool: fio, optional: no}\n"),
    ("margin: 5%\n", "margin: 5%\n---\n"),
]


@pytest.fixture
def reference(tmp_path):
    return load(tmp_path, changed())


@pytest.mark.parametrize(("old", "new"), SPELLINGS)
def test_every_spelling_gives_the_same_plan(tmp_path, reference, old, new):
    study = load(tmp_path, changed((old, new)))
    assert study.model_dump_json() == reference.model_dump_json()
    assert PaperRun(study).plan == PaperRun(reference).plan


def test_quoted_rounds_are_the_same_number(tmp_path):
    quoted, plain = (
        load(tmp_path, changed(("workloads:\n", f"rounds: {rounds}\nworkloads:\n")))
        for rounds in ("'4'", "4")
    )
    assert quoted == plain
    assert quoted.rounds == 4


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_every_editor_saves_the_same_study(tmp_path, reference, encoding, newline):
    assert load(tmp_path, changed().replace("\n", newline).encode(encoding)) == reference


def test_the_example_is_read_as_written():
    study = load_study(EXAMPLE)
    assert study.workloads["writes"].matrix == {"bs": [4096, 65536], "numjobs": [1, 2]}
    assert study.workloads["writes"].options["size"] == 64 * 2**20
    assert study.claims["xfs-writes-faster"].compare == {"filesystem": ("xfs", "ext4")}
    assert Study.model_validate_json(study.model_dump_json()) == study


def test_words_and_numbers_reach_a_command_as_typed(tmp_path):
    typed = [
        "no",
        "off",
        "on",
        "true",
        "null",
        "010",
        "1.10",
        "1e3",
        "0x1f",
        "1:30",
        "2020-01-01",
        "4k",
        "7",
        "1.5",
    ]
    study = load(
        tmp_path, changed(("[100, 1000]}", f"[{', '.join(typed)}]}}\n    env: {{MODE: off, N: 010}}"))
    )
    assert [str(value) for value in study.workloads["mine"].matrix["files"]] == typed
    assert study.workloads["mine"].env == {"MODE": "off", "N": "010"}


@pytest.mark.parametrize(("word", "truth"), [("no", False), ("Off", False), ("0", False), ("yes", True)])
def test_a_setting_that_is_a_switch_takes_any_word_for_one(tmp_path, word, truth):
    study = load(tmp_path, changed(("fdatasync: 1", f"direct: {word}")))
    assert study.workloads["writes"].options["direct"] is truth


def test_the_shortest_study_needs_no_title_types_or_workload_name(tmp_path):
    study = load(
        tmp_path,
        """
        filesystems: [XFS, ext4]
        workloads: {w: {tool: command, run: sync}}
        claims: {c: {metric: elapsed, compare: {filesystem: [xfs, ext4]}, expect: no worse}}
        """,
    )
    assert {name: recipe.type for name, recipe in study.filesystems.items()} == {"xfs": "xfs", "ext4": "ext4"}
    assert (study.claims["c"].workload, study.claims["c"].expect.kind) == ("w", "no-worse")


def test_a_job_file_is_found_beside_the_study_whatever_its_name(tmp_path):
    (tmp_path / "my $(job) {{ x }}.fio").write_bytes(
        b"\xef\xbb\xbf[j]\r\nrw=write\r\nsize=1m\r\nbs=${BS}\r\n"
    )
    study = load(
        tmp_path,
        """
        filesystems: xfs
        workloads: {w: {tool: fio, job: "my $(job) {{ x }}.fio", matrix: {BS: 4KiB}}}
        """,
    )
    assert study.workloads["w"].job == "[j]\nrw=write\nsize=1m\nbs=${BS}\n"
    assert study.workloads["w"].matrix == {"BS": [4096]}


def test_text_stays_text_and_ids_stay_plain(tmp_path):
    odd = "a 'b' $(id) {{ 7*7 }} <i>"
    study = load(
        tmp_path,
        changed(
            ("Small synchronous writes", f'"{odd}"'),
            ("  mine:", f'  "{odd}":'),
            ("workloads:", f'  "{odd}": {{type: xfs}}\nworkloads:'),
        ),
    )
    assert study.title == odd and odd in study.workloads and odd in study.filesystems
    for sample in PaperRun(study).finish().samples:
        assert sample.id.replace("_", "").replace("-", "").isalnum()


def test_bounds_take_the_unit_of_their_metric_and_open_ends(tmp_path):
    text = changed(
        ("    compare: {filesystem: [xfs, ext4]}\n", ""),
        ("expect: better", "expect: {value: [1.5GiB/s, null]}"),
        ("where: {bs: [4k, 64k]}", "where: {numjobs: 2..}"),
    )
    claim = load(tmp_path, text).claims["xfs-writes-faster"]
    assert (claim.expect.low, claim.expect.high) == (1.5 * 2**30, None)
    assert claim.where == {"numjobs": [Span(first=2, last=None)]}


@pytest.mark.parametrize(
    ("read", "spellings", "meaning"),
    [
        (variables.budget, ["2h", "120m", "120 min", "1h60m", 7200, "7200", 7200.0, " 2H "], 7200),
        (variables.budget, [None, "", "none", False, "off"], None),
        (variables.rounds, [3, "3", " 3", 3.0], 3),
        (variables.seed, [0, "0"], 0),
        (variables.scale, ["smoke", "Smoke", "SMOKE "], "smoke"),
        (variables.run_name, [2024, "2024"], "2024"),
        (variables.run_name, ["my {{ run }} $(id)"], "my {{ run }} $(id)"),
        (variables.names, ["a,b", "a, b", ["a", "b"], "[a, b]"], ["a", "b"]),
    ],
)
def test_variables_mean_the_same_from_an_inventory_and_from_the_command_line(read, spellings, meaning):
    assert [read(spelling) for spelling in spellings] == [meaning] * len(spellings)


@pytest.mark.parametrize(
    ("read", "typed", "said"),
    [
        (variables.scale, "publised", 'bench_scale: .* Did you mean "published"'),
        *((variables.rounds, typed, "bench_rounds: ") for typed in (0, "-1", "2.5", "many", True, [3])),
        *((variables.budget, typed, "bench_budget: ") for typed in (0, "-1h", "soon", "1,5h", True)),
        *(
            (variables.run_name, typed, "bench_run: ")
            for typed in ("..", "../x", "/tmp/x", "a\nb", "x" * 300)
        ),
    ],
)
def test_a_bad_variable_is_named(read, typed, said):
    with pytest.raises(FsrigError, match=said):
        read(typed)
