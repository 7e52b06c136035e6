"""A faulty study gets its file, line, cause and nearest valid name."""

import re

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report import exports
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study

from tests.support.studies import PaperRun, changed, load, target

FAULTS = [
    ("title:", "titel:", 2, 'unknown key. Did you mean "title"?'),
    ("matrix: {bs", "matirx: {bs", 9, 'Did you mean "matrix"?'),
    ("type: ext4", "type: etx4", 5, 'Did you mean "ext4"?'),
    (
        "{type: ext4, mount: noatime}",
        "{type: ext4, mount: noatime,dax}",
        5,
        "quotes around text that holds a comma",
    ),
    ("  ext4: {type: ext4,", "  mine: {", 5, "has no `type`"),
    ("  ext4: {", "  xfs: {", 5, 'the key "xfs" is repeated: line 4'),
    ("  ext4: {", "  XFS: {", 5, 'repeats the name "xfs"'),
    ("  ext4: {", "  ../ext4: {", 5, "cannot be a name"),
    ("  mine:", "  a/b:", 11, "cannot be a name"),
    ("  xfs-writes-faster:", "  ..:", 18, "cannot be a name"),
    ("-m reflink=0", "-l logdev=/dev/other", 4, "logdev"),
    ("-m reflink=0", "\u2013m reflink=0", 4, "typographic dash"),
    ("    tool: fio", "\ttool: fio", 8, "a tab indents"),
    ("    tool: fio", "\xa0\xa0tool: fio", 8, "non-breaking space"),
    ("title: ", "title:\xa0", 2, "non-breaking space"),
    ("---", "```yaml", 1, "Markdown fence"),
    ("Small synchronous writes", "{{ title }}", 2, "quotes around text that starts with {{"),
    ("Small synchronous writes", "!!python/name:os.getcwd", 2, "no YAML tags"),
    ("Small synchronous writes", "Small: writes", 2, "put quotes around"),
    ("claims:", "---\nclaims:", 18, "second document"),
    ("tool: fio", "tool: fioo", 8, 'Did you mean "fio"?'),
    ("    tool: fio\n", "", 7, "workloads.writes.tool: is missing"),
    ("{bs: [4k, 64k],", "{bs: [4q, 64k],", 9, '"4q" is not a size'),
    ("{bs: [4k, 64k],", "{bs: [],", 9, "has no values"),
    ("1..2", "2..1", 9, "runs backwards"),
    ("1..2", "1..", 9, "has no end"),
    ("runtime: 2", "runtime: [2, 4]", 10, "move it to `matrix`"),
    ("runtime: 2", "runtime: 1,5", 10, "has no value"),
    ("runtime: 2", "runtme: 2", 10, "runtime"),
    ("size: 64m", "size: {of: disk}", 10, "Choose from: target, ram"),
    ("size: 64m", "size: {of: target, times: 50}", 10, "Write a share"),
    ("{files: [100, 1000]}", "\n      files: 100, 1000", 14, "looks like a list"),
    *(("{files:", f"{{{name}:", 13, "Rename the axis") for name in ("round", "Value", "PATH", "LD_PRELOAD")),
    ("{files:", "{my-files:", 13, "letters, digits and _"),
    ("    run:", "    env: {FSRIG_DIR: /}\n    run:", 14, "fsrig's own"),
    ("    run:", "    filesystems: zfs\n    run:", 14, 'Did you mean "xfs"?'),
    ('    run: my-test --files "$files"\n', "", 11, "needs `run`"),
    ("([0-9.]+)", "([0-9.]+", 16, "not a regular expression"),
    ("workload: writes", "workload: write", 20, 'Did you mean "writes"?'),
    ("metric: bandwidth", "metric: latency", 21, "Choose from: latency_mean, latency_p50"),
    ("metric: bandwidth", "metric: bandwith", 21, 'Did you mean "bandwidth"?'),
    ("metric: bandwidth", "metric: device_read", 25, "which way is better"),
    ("where: {bs: [4k, 64k]}", "where: {bs: 8k}", 22, '"8k" is not a value of the axis bs'),
    ("each: [bs]", "each: [numjob]", 23, 'Did you mean "numjobs"?'),
    ("each: [bs]", "each: [filesystem]", 24, "is in `each` too"),
    ("[xfs, ext4]", "[xfs, ext3]", 24, 'Did you mean "ext4"?'),
    ("[xfs, ext4]", "[xfs, XFS]", 24, "two different values"),
    ("expect: better", "expect: beter", 25, 'Did you mean "better"?'),
    ("expect: better", "expect: {ratio: [2, 1]}", 25, "lower end first"),
    ("expect: better", "expect: {scaling: [1, 2]}", 24, "axis of numbers"),
    ("margin: 5%", "margin: 5", 26, "such as 5%"),
    ("claims:", "scales: {smoke: {workloads: {writes: {options: {bs: 4k}}}}}\nclaims:", 17, "is an axis"),
    ("[100, 1000]", "[100, 1,000]", 13, "Write 1000"),
    ("claims:", "rounds: 1.000\nclaims:", 17, "not a whole number"),
    ("{files:", "{" + "".join(f"a{n}: 1, " for n in range(40)) + "files:", 13, "41 axes"),
    ("claims:", "scales: {smok: {}}\nclaims:", 17, 'Did you mean "smoke"?'),
    ("claims:", "scales: {smoke: {round: 1}}\nclaims:", 17, 'Did you mean "rounds"?'),
    ("claims:", "scales: {smoke: {workloads: {mien: null}}}\nclaims:", 17, 'Did you mean "mine"?'),
    (
        "claims:",
        "scales:\n  published:\n    workloads: {writes: {options: {size: big}}}\nclaims:",
        19,
        "not a size",
    ),
    (
        "claims:",
        "figures: {title: t, workload: writes, metric: iops, x: threads}\nclaims:",
        17,
        "not an axis",
    ),
]


@pytest.mark.parametrize(("old", "new", "line", "cause"), FAULTS)
def test_a_fault_has_its_line_and_cause(tmp_path, old, new, line, cause):
    with pytest.raises(FsrigError) as raised:
        load(tmp_path, changed((old, new)))
    assert re.search(
        rf"^{re.escape(str(tmp_path))}/study.yml:{line}: .*{re.escape(cause)}", str(raised.value), re.M
    )


def test_faults_are_listed_together_and_a_misspelt_key_is_not_also_missing(tmp_path):
    with pytest.raises(FsrigError) as raised:
        load(tmp_path, changed(("tool: fio", "tol: fio"), ("margin:", "margn:")))
    assert re.findall(r"study.yml:(\d+)", str(raised.value)) == ["8", "26"]


@pytest.mark.parametrize("column", [*exports.BEFORE_AXES, *exports.AFTER_AXES])
def test_no_axis_can_take_the_name_of_a_column(tmp_path, column):
    with pytest.raises(FsrigError, match=r"already means something in samples\.csv"):
        load(
            tmp_path,
            f"filesystems: xfs\nworkloads: {{w: {{tool: command, run: ls, matrix: {{{column}: 1}}}}}}",
        )


@pytest.mark.parametrize("control", ["\0", "\x0c", "\x85"])
@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r"), ("utf-16", "\r\n")])
def test_a_control_character_is_refused_with_its_line(tmp_path, control, encoding, end):
    path = tmp_path / "study.yml"
    path.write_bytes(end.join(["title: caf\xe9", "", "rounds: 3", f"question: a{control}"]).encode(encoding))
    with pytest.raises(FsrigError, match=r"study\.yml:4: holds the control character"):
        load_study(path)


def bomb(first, line):
    return f"x-0: &a0 {first}\n" + "".join(line.format(n=n, m=n - 1) + "\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param("#" * 1_000_001, "over 1 MB", id="large"),
        pytest.param(bomb("[x, x]", "x-{n}: &a{n} [*a{m}, *a{m}, *a{m}]"), "aliases expanded", id="aliases"),
        pytest.param(
            bomb("{k: v}", "x-{n}: &a{n} {{<<: [*a{m}, *a{m}, *a{m}]}}"), "aliases expanded", id="merges"
        ),
        pytest.param(
            f"x-a: &a {'x' * 500_000}\nguesses: [{'*a, ' * 20}]", "aliases expanded", id="long-text"
        ),
        pytest.param(bomb("[x]", "x-{n}: &a{n} [*a{m}]"), "nested", id="deep-aliases"),
        pytest.param("a: &a [*a]", "no finished anchor", id="cycle"),
        pytest.param("a: " + "[" * 500_000, "nest(ed|ing)", id="deep"),
        pytest.param(
            changed(("[100, 1000]", "1..999999999999")), ":13: .*the limit is 1,000,000", id="range"
        ),
        pytest.param(
            changed(("[100, 1000]", "1..99, b: 1..99, c: 1..99")), "11,643,636 samples", id="product"
        ),
        pytest.param(changed(("claims:", "rounds: 100000\nclaims:")), ":17: rounds: .*limit", id="rounds"),
        pytest.param("", "not a study", id="empty"),
        pytest.param("a: b\ntitle: caf\xe9".encode("latin-1"), ":2: this is not UTF-8", id="latin-1"),
        pytest.param(b"PK\x03\x04", "control character", id="binary"),
    ],
)
def test_what_is_too_large_or_not_a_study_is_refused(tmp_path, text, cause):
    with pytest.raises(FsrigError, match=cause):
        load(tmp_path, text)


def test_the_limit_on_samples_holds_for_rounds_and_cores_that_come_later(tmp_path):
    study = load(tmp_path, changed(("1..2", "1..cores")))
    with pytest.raises(FsrigError, match="the limit is 1,000,000"):
        PaperRun(study, {"big": target(cores=512)}, rounds=1000)


def test_a_study_that_is_not_there_gets_the_nearest_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yml").write_text(changed())
    for typed, nearest in (("pmem-foi", "pmem-fio"), ("mien.yml", "mine.yml")):
        with pytest.raises(FsrigError, match=f'Did you mean "{nearest}"'):
            load_study(typed)
    assert load_study("mine").name == "mine"
