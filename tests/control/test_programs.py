"""A study's programs and data: reading, pinning, building, sending, and the proof of what ran."""

import functools
import hashlib
import http.server
import os
import shutil
import subprocess
import tarfile
import threading
import tracemalloc
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils import provided
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError, Invalid
from ansible_collections.fsrig.testbed.plugins.module_utils.process import environment as plain_environment
from ansible_collections.fsrig.testbed.plugins.plugin_utils.analysis.machine import host_facts
from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds import programs
from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds.cache import Cache
from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds.sources import Sources
from ansible_collections.fsrig.testbed.plugins.plugin_utils.cli.main import main
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.model import Sample
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs import given, rerun
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study import withheld
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.axes import Variant
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts import no_effect

from tests.control.test_builds import Bench
from tests.support.bisecting import commit_all
from tests.support.synthetic import environment, make_run
from tests.support.tools import deploy_all, local_deployment

BUILD = (
    """build: 'echo >> "HOME/builds"; cd "$FSRIG_PREFIX"; """
    """sed "s#@#$PWD#" "$OLDPWD/hello" > bin/hello; chmod +x bin/hello'"""
)
PATCH = "--- a/hello\n+++ b/hello\n@@ -1,2 +1,2 @@\n #!/bin/sh\n-echo one @\n+echo patched @\n"
WORKLOAD = "filesystems: [xfs]\nworkloads:\n  w: {tool: command, run: hello}\n"


class Owner:
    """Someone with a source folder, a build cache and a host."""

    def __init__(self, home):
        self.home, self.tree = home, home / "tree"
        self.tree.mkdir(parents=True)
        self.says("one")
        (home / "fix.patch").write_text(PATCH)

    def says(self, word):
        (self.tree / "hello").write_text(f"#!/bin/sh\necho {word} @\n")

    def write(self, text):
        (path := self.home / "study.yml").write_text(
            WORKLOAD + text.replace("BUILD", BUILD).replace("HOME", str(self.home))
        )
        return path

    def study(self, text):
        programs.pin(study := load_study(self.write(text)), Sources(Cache(self.home / "cache")))
        return study

    def deployment(self, study, wanted=(), kept=None):
        return local_deployment(wanted, self.home / "host", self.home / "cache", study=study, kept=kept)

    def block(self, study, kept=None, **variant):
        return programs.in_block(study, variant, deploy_all(self.deployment(study, kept=kept)))

    @property
    def builds(self):
        return len((self.home / "builds").read_text())


def sample(block, script):
    """What the script prints, and the sample's proof."""
    with provided.proving(block, proof := {}):
        env = plain_environment(provided.environment_of(block))
        return subprocess.check_output(["sh", "-ec", script], env=env, text=True).split(), proof


def sha256(path):
    return subprocess.check_output(["sha256sum", path], text=True)[:64]


@pytest.fixture
def owner(tmp_path):
    return Owner(tmp_path / "my home")


@pytest.fixture
def address(owner):
    """Of the owner's folder, on loopback."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=str(owner.home))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_each_version_is_built_once_for_its_own_prefix_and_proves_that_it_ran(owner):
    commit_all(owner.tree, "First")
    owner.says("edited")
    versions = "{a: {ref: main}, b: {ref: main, patches: fix.patch}, c: {}}"
    study = owner.study(f"programs: {{x: {{source: tree, BUILD, versions: {versions}}}}}")
    owner.says("too-late")
    for version, word in {"a": "one", "b": "patched", "c": "edited"}.items():
        block = owner.block(study, x=version)
        said, proof = sample(block, "hello")
        prefix = block["programs"]["x"]["prefix"]
        assert said == [word, *prefix.split()]
        assert proof == {"programs": {"x": {"bin/hello": sha256(f"{prefix}/bin/hello")}}}
    shutil.rmtree(owner.home / "host")
    owner.block(study, x="a")
    assert owner.builds == 3


def test_a_version_that_never_ran_has_no_effect_and_its_claim_no_verdict(owner):
    claim = "claims: {c: {metric: space_used, compare: {x: [a, b]}, expect: same}}"
    study = owner.study(f"programs: {{x: {{source: tree, BUILD, versions: {{a: , b: }}}}}}\n{claim}")
    block = owner.block(study, x="a")
    _, proof = sample(block, "command -v hello")
    assert (
        proof["programs"] == {"x": {}} and "version a of x had no effect" in proof["no_effect"]["program x"]
    )
    flagged = Sample("", "", "disk", 1, 1, Variant(filesystem="xfs", x="a"), "w", {}, "ok", proof=proof)
    assert "had no effect" in no_effect.against(study, study.claims["c"], ("a", "b"), [flagged])
    # As mkfs does, or a FUSE server.
    with provided.for_whole_block(block):
        sample(block, "hello")
    assert list(sample(block, "true")[1]) == ["programs"]


def test_the_hosts_own_version_takes_turns_with_a_build(owner):
    build = """build: 'install hello "$FSRIG_PREFIX/bin/tsort"'"""
    study = owner.study(
        f"programs: {{x: {{source: tree, {build}, versions: {{mine: , own: {{source: system}}}}}}}}"
    )
    assert sample(owner.block(study, x="mine"), "tsort")[0] == ["one", "@"]
    said, proof = sample(owner.block(study, x="own"), "echo a b | tsort")
    assert (said, proof) == (["a", "b"], {"programs": {"x": {(it := shutil.which("tsort")): sha256(it)}}})


def test_a_program_loads_its_own_library_and_one_that_was_changed_gives_no_sample(owner):
    (owner.tree / "z.c").write_text('const char *zlibVersion(void) { return "mine"; }')
    (owner.tree / "m.c").write_text(
        "#include <stdio.h>\nconst char *zlibVersion(void);\nint main(void) { puts(zlibVersion()); }"
    )
    script = (
        'cd "$FSRIG_PREFIX"; mkdir lib; cc -shared -fPIC -Wl,-soname,libz.so.1 -o lib/libz.so.1 "$OLDPWD/z.c"'
    )
    study = owner.study(
        f"""programs: {{x: {{source: tree, build: '{script}; cc -o bin/m "$OLDPWD/m.c" lib/*'}}}}"""
    )
    said, proof = sample(block := owner.block(study), "m")
    assert (said, sorted(proof["programs"]["x"])) == (["mine"], ["bin/m", "lib/libz.so.1"])
    with pytest.raises(Invalid, match="bin/m is no longer what was built"):
        sample(block, 'echo >> "$FSRIG_PREFIX/bin/m"')
    assert sample(owner.block(study), "m")[1] == proof


def test_versions_of_fio_replace_the_usual_one(owner):
    bench = Bench(owner.home)
    shutil.copy(bench.sources(), owner.home / "old.tgz")
    bench.sources(help_text="is new")
    study = owner.study("programs: {fio: {versions: {old: {source: old.tgz}, new: {source: fio.tgz}}}}")
    tools = deploy_all(owner.deployment(study, ["fio"]))
    assert list(tools) == ["fio/old", "fio/new"]
    path = programs.for_adapters(study, {"fio": "new"}, tools)["fio"]["path"]
    said, proof = sample(programs.in_block(study, {"fio": "new"}, tools), f"'{path}'; fio")
    assert (said, proof) == (["is", "new"] * 2, {"programs": {"fio": {"fio": sha256(path)}}})


def test_a_comparison_sees_another_build_script(owner):
    script = 'cp hello "$FSRIG_PREFIX/bin"'
    study = owner.study(f"programs: {{x: {{source: tree, build: '{script}'}}}}")
    facts = host_facts(environment(tools=deploy_all(owner.deployment(study))))
    assert (facts["x"], facts["build of x"]) == (study.programs["x"].identity[:12], script)


def test_a_git_address_is_followed_and_kept_out_of_the_run(owner, address):
    commit = commit_all(owner.tree, "First")
    subprocess.run(["git", "-C", owner.tree, "update-server-info"], check=True)
    study = owner.study(f"programs: {{x: {{source: '{address}/tree/.git', ref: main, BUILD}}}}")
    assert sample(owner.block(study), "hello")[0][0] == "one"
    assert owner.deployment(study).items["x"].given() == {}
    assert programs.how_to_get(study, set()) == {f"program x: {address}/tree/.git, commit {commit}": True}


def test_built_in_programs_and_data_need_only_their_names(owner):
    study = owner.study("programs: {mmap-faults: }")
    _, proof = sample(owner.block(study), "mmap-faults || true")
    assert list(proof["programs"]["mmap-faults"]) == ["mmap-faults"]
    with pytest.raises(FsrigError, match="is a program, and no data"):
        owner.deployment(owner.study("data: {mmap-faults: }"))


def test_a_folder_leaves_out_what_is_not_its_source(owner):
    (owner.tree / ".gitignore").write_text("/made\n")
    commit_all(owner.tree, "First")
    before = owner.study(text := "programs: {x: {source: tree, BUILD}}").programs["x"].identity
    for name in ("made/hello", "a.o", ".env", "results/first/run.json"):
        (owner.tree / name).parent.mkdir(parents=True, exist_ok=True)
        (owner.tree / name).touch()
    os.utime(owner.tree / "hello", (1, 1))
    assert owner.study(text).programs["x"].identity == before
    (owner.tree / "hello").chmod(0o755)
    assert owner.study(text).programs["x"].identity != before


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (
            "build: 'seq 100; echo no such header >&2; false'",
            r"(?s)x: .*exit code 1.*lines:\n82\n.*100\nno such h",
        ),
        ("build: 'false | cat; cp hello $FSRIG_PREFIX/bin'", "exit code 1"),
        ("build: 'true'", r"installed nothing in \$FSRIG_PREFIX"),
        ("BUILD, patches: [fix.patch, fix.patch]", "fix.patch does not apply"),
    ],
)
def test_a_failed_build_says_why_and_leaves_nothing(owner, keys, cause):
    with pytest.raises(FsrigError, match=cause):
        owner.block(owner.study(f"programs: {{x: {{source: tree, {keys}}}}}"))
    assert not [*owner.home.glob("host/x-*"), *owner.home.glob("cache/tools/x-*")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("programs: {x: {BUILD}}", "has no `source`"),
        ("programs: {x: {source: tree}}", "has no `build`"),
        ("programs: {x: {source: 'https://web.invalid/x.tgz', BUILD}}", "nothing pins"),
        ("programs: {x: {source: 'debian:x y', BUILD}}", "names no source package"),
        ("programs: {x: {source: system, ref: v1}}", "has `ref` but no `source`"),
        ("programs: {x: {source: tree, sha256: abc, BUILD}}", "is not a SHA-256"),
        ("programs: {'a:b': {source: tree, BUILD}}", "cannot be a name"),
        ("programs: {kernel: {source: tree, BUILD, versions: {a: }}}", "another axis has this name"),
        ("programs: {mmap-faults: {source: tree, BUILD}}", "one of fsrig's own"),
        ("programs: {x: {source: lost, BUILD}}", 'program "x": There is no'),
        ("programs: {x: {source: tree, ref: v9, BUILD}}", 'no branch, tag or commit "v9"'),
        ("data: {d: {source: 'https://web.invalid/d'}}", "give the file's `sha256`"),
        ("data: {d: {source: tree}}", 'data "d": .* is a folder'),
    ],
)
def test_the_plan_refuses_bad_input(owner, capsys, text, cause):
    commit_all(owner.tree, "First")
    assert main(["plan", str(owner.write(text))]) != 0
    with pytest.raises(FsrigError, match=cause):
        raise FsrigError(" ".join(capsys.readouterr().err.split()))


def test_the_plan_fetches_and_builds_nothing(owner, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(owner.home / "cache"))
    text = "programs: {x: {source: tree, BUILD}, y: {source: 'debian:hello', BUILD}}"
    assert main(["plan", str(owner.write(text))]) == 0
    assert sorted(it.name for it in owner.home.iterdir()) == ["fix.patch", "study.yml", "tree"]


def test_a_tarball_and_data_are_fetched_from_their_addresses_and_checked(owner, address):
    subprocess.run(["tar", "-czf", "x.tgz", "tree"], cwd=owner.home, check=True)
    right = sha256(owner.home / "x.tgz")
    text = f"programs: {{x: {{source: '{address}/x.tgz', sha256: '{right}', BUILD}}}}\n"
    text += f"data: {{d: {{source: '{address}/x.tgz', sha256: 'SUM'}}}}"
    with pytest.raises(FsrigError, match=f"data d: .* its SHA-256 is {right}"):
        owner.block(owner.study(text.replace("SUM", "0" * 64)))
    said, _ = sample(
        owner.block(owner.study(text.replace("SUM", right))), 'hello; sha256sum < "$FSRIG_DATA/d"'
    )
    assert (said[0], said[-2]) == ("one", right)


def test_data_is_streamed_sent_once_and_sent_again_if_a_script_changes_it(owner):
    with (file := owner.home / "manifest.json").open("wb") as stream:
        stream.truncate(32 << 20)
    tracemalloc.start()
    block = owner.block(study := owner.study("data: {d: {source: manifest.json}}"))
    assert tracemalloc.get_traced_memory()[1] < 8 << 20
    tracemalloc.stop()
    assert sample(block, 'stat -c "%F %s" "$FSRIG_DATA/d"')[0] == ["regular", "file", str(32 << 20)]
    file.rename(away := owner.home / "away")
    assert owner.block(study) == block
    with pytest.raises(Invalid, match="is no longer the study's data"):
        sample(block, 'echo x | dd of="$FSRIG_DATA/d" conv=notrunc status=none')
    with pytest.raises(
        FsrigError, match=f"manifest.json is missing. Put the one with the checksum {sha256(away)}"
    ):
        owner.block(study)
    away.rename(file)
    assert sample(owner.block(study), 'sha256sum < "$FSRIG_DATA/d"')[0][0] == sha256(file)


def test_data_that_does_not_fit_is_not_sent(owner, monkeypatch):
    study = owner.study("data: {d: {source: fix.patch}}")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: type("Usage", (), {"free": 9}))
    with pytest.raises(FsrigError, match="has 9 B left"):
        owner.block(study)


def exported(owner, study, *options):
    deployment = owner.deployment(study)
    hosts = {"alpha": environment(tools=deploy_all(deployment))}
    run = make_run(owner.home / "run", study, None, hosts, rounds=1)
    given.keep(
        run.host("alpha"), {key: it for item in deployment.items.values() for key, it in item.given().items()}
    )
    archive = owner.home.parent / "a.tar.gz"
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(
            "ansible_collections.fsrig.testbed.plugins.plugin_utils.report.handover.write_report", id
        )
        assert main(["export", str(run.path), "-o", str(archive), *options]) == 0
    with tarfile.open(archive) as tar:
        return archive, {Path(it.name).name: tar.extractfile(it).read() for it in tar}


def test_an_export_builds_the_same_programs_elsewhere_and_says_how_to_get_its_data(
    owner, tmp_path, monkeypatch
):
    commit_all(owner.tree, "First")
    owner.says("edited")
    (owner.home / "corpus").write_text("words")
    text = "programs: {x: {source: tree, BUILD, versions: {a: {ref: main, patches: fix.patch}, b: }}}\n"
    archive, files = exported(owner, owner.study(text + "data: {d: {source: corpus}}"))
    checksum = hashlib.sha256(b"words").hexdigest()
    assert f"- data d: corpus, SHA-256 {checksum} (ask the sender" in files["RERUN.md"].decode()
    assert "program x" not in files["RERUN.md"].decode()
    shutil.rmtree(owner.home)
    owner.home.mkdir()
    monkeypatch.chdir((other := Owner(tmp_path / "other")).home)
    Path("corpus").write_text("words")
    with rerun.earlier_run(str(archive)) as earlier:
        kept, study = earlier.hosts["alpha"].path / given.FOLDER, earlier.study
        programs.pin(study, Sources(Cache(other.home / "cache")))
        said = [sample(other.block(study, kept, x=it), 'hello; cat "$FSRIG_DATA/d"')[0] for it in "ab"]
    assert [(it[0], it[-1]) for it in said] == [("patched", "words"), ("edited", "words")]


def test_an_anonymous_export_names_no_source_and_asks_for_it(owner):
    text = """programs: {x: {source: tree, build: 'cp hello "$FSRIG_PREFIX/bin"'}}\n"""
    text += "data: {d: {source: fix.patch}}"
    archive, files = exported(owner, owner.study(text), "--anonymous")
    assert not [name for name, content in files.items() if b"my home" in content]
    with rerun.earlier_run(str(archive)) as earlier:
        assert list(withheld.needed(earlier.study)) == ["FSRIG_SECRET_PROGRAM_X", "FSRIG_SECRET_DATA_D"]
