"""Studies with their own programs and data, through the real playbook on loop files."""

import re
import subprocess
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run

from tests.support import manual
from tests.support.native import BIN, Lab
from tests.support.sshd import Host
from tests.support.tools import CACHE

pytestmark = [pytest.mark.root, pytest.mark.long]
# A build is cached for its prefix, so these tests share one.
PREFIX = str(CACHE / "test-prefix")

STUDY = """
rounds: 1
filesystems: [ext4]
programs:
  counter:
    source: counter
    build: cc -o "$FSRIG_PREFIX/bin/count" count.c
    versions: {one: {}, two: {patches: two.patch}}
data:
  words: {source: words.txt}
workloads:
  used:
    tool: command
    setup: cp "$FSRIG_DATA/words" .
    run: echo "got $(( $(count) * $(wc -w < "$FSRIG_SHARED/words") ))"
    metrics: {got: {pattern: 'got (\\d+)', mechanism: true}}
  unused: {tool: command, run: sync .}
"""
SOURCE = '#include <stdio.h>\nint main(void) {\n  puts("1");\n}\n'
PATCH = '--- a/count.c\n+++ b/count.c\n@@ -2,3 +2,3 @@\n int main(void) {\n-  puts("1");\n+  puts("2");\n }\n'


def test_a_failed_build_touches_no_target_and_a_run_is_repeated_from_its_export():
    with Lab() as lab:
        lab.variables["fsrig_cache_dir"] = str(lab.home / "cache")
        files = {"study.yml": STUDY, "two.patch": PATCH, "counter/count.c": SOURCE + "typo\n"}
        study, patch, source = (lab.write(name, text) for name, text in files.items())
        words = lab.write("words.txt", "a b c")
        failed = lab.playbook("bench", check=False, bench_study=study)
        assert failed.returncode and re.search(r"(?s)counter/one: The build failed.*count.c:5", failed.stdout)
        assert not lab._listed("losetup", "NAME,BACK-FILE", "--list")

        source.write_text(SOURCE)
        first = lab.bench(study, bench_scale="smoke")
        lab.run([BIN / "fsrig", "export", first, "-o", "first.tar.gz"])
        subprocess.run(
            ["rm", "-r", study, patch, source.parent, lab.home / "cache", lab.home / "tools"], check=True
        )
        assert words.exists()
        for run in (first, lab.bench("first.tar.gz", "again")):
            samples = {(it.workload, it.variant["counter"]): it for it in Run.open(run).host("local").counted}
            assert [samples["used", it].metrics["got"] for it in ("one", "two")] == [3, 6]
            assert (
                len({samples["used", it].proof["programs"]["counter"]["bin/count"] for it in ("one", "two")})
                == 2
            )
            assert {key[0] for key, it in samples.items() if "no-effect" in it.flags} == {"unused"}


def test_a_build_comes_back_over_ssh_and_the_data_belongs_to_root():
    with Lab(hosts=["box"]) as lab, Host(lab, "box", ansible_pipelining=True):
        files = {"study.yml": STUDY, "two.patch": PATCH, "counter/count.c": SOURCE, "words.txt": "a b c"}
        study, *_ = [lab.write(name, text) for name, text in files.items()]
        asked = {"bench_study": study, "fsrig_cache_dir": lab.home / "cache"}
        lab.playbook("bench", "--tags", "tools", **asked)
        assert len(list(lab.home.glob("cache/tools/counter-*/prefix.tar.gz"))) == 2
        built = lab.home.glob("tools/counter-*/prefix/bin/count")
        assert sorted(subprocess.check_output([it], text=True) for it in built) == ["1\n", "2\n"]
        (words,) = lab.home.glob("tools/study-data-*/words")
        assert (words.read_text(), words.stat().st_uid) == ("a b c", 0)


def test_two_versions_of_xfsprogs_take_turns_and_the_report_names_what_they_make_differently():
    with Lab(fsrig_prefix=PREFIX) as lab:
        text = manual.blocks("docs/how-to/programs.md", "yaml")[0]
        small = "scales: {quick: {workloads: {create: {options: {files: 200}}}}}"
        run = lab.bench(lab.write("versions.yml", f"{text}\n{small}"), bench_rounds=2)
        host = Run.open(run).host("local")
        order = [block.variant["xfsprogs"] for block in host.blocks]
        assert order in (["old", "new", "new", "old"], ["new", "old", "old", "new"])
        for sample in host.counted:
            version = sample.variant["xfsprogs"]
            mkfs = Path(host.environment["tools"][f"xfsprogs/{version}"]["prefix"], "bin/mkfs.xfs")
            assert {"old": "6.1.", "new": "6.13."}[version] in subprocess.check_output(
                [mkfs, "-V"], text=True
            )
            checksum = subprocess.check_output(["sha256sum", mkfs], text=True)[:64]
            assert (sample.status, sample.proof["programs"]) == (
                "ok",
                {"xfsprogs": {"bin/mkfs.xfs": checksum}},
            )
        # xfsprogs 6.5 turned both on by default.
        report = " ".join((run / "report.txt").read_text().split())
        assert "rmapbt" in report and "nrext64" in report, report


def test_versions_of_fio_and_of_fsck_each_prove_their_own_binary():
    text = """
    rounds: 1
    filesystems: [ext4]
    programs:
      fio: {versions: {usual: {}, debian: {source: system}}}
      checker:
        source: checker
        build: install e2fsck "$FSRIG_PREFIX/bin"
        versions: {wrapped: {}, own: {source: system}}
    workloads:
      write: {tool: fio, options: {rw: write, size: 16m}}
      check: {tool: fsck, options: {tree: kernel-tree-part}}
    """
    with Lab() as lab:
        lab.write("checker/e2fsck", '#!/bin/sh\nexec /sbin/e2fsck "$@"\n')
        host = Run.open(lab.bench(lab.write("study.yml", text), bench_scale="smoke")).host("local")
        samples, tools = host.counted, host.environment["tools"]
    wanted = {"usual": "fio", "debian": "/usr/bin/fio", "wrapped": "bin/e2fsck", "own": "sbin/e2fsck"}
    assert len(samples) == 8
    for sample in samples:
        used, idle = ("fio", "checker") if sample.workload == "write" else ("checker", "fio")
        ((file, checksum),) = sample.proof["programs"][used].items()
        assert sample.status == "ok" and file.endswith(wanted[sample.variant[used]])
        assert list(sample.proof["no_effect"]) == [f"program {idle}"]
        if used == "fio":
            assert checksum == tools[f"fio/{sample.variant['fio']}"]["sha256"]


def test_versions_of_a_fuse_server_take_turns_and_two_that_are_one_are_named():
    """Debian 12 and 13 both have bindfs 1.14.7. Each server puts its version in the type of its mount."""
    text = r"""
    rounds: 2
    programs:
      bindfs:
        source: debian:bindfs
        packages: [fuse3, libfuse-dev]
        build_packages: [autoconf, automake, libtool, pkg-config]
        build: autoreconf -i && ./configure --prefix="$FSRIG_PREFIX" && make -C src install
        versions:
          old: {}
          same: {source: "debian:bindfs/trixie"}
          new:
            build: |
              sed -i s/1.14.7/1.99.7/ configure.ac
              autoreconf -i && ./configure --prefix="$FSRIG_PREFIX" && make -C src install
    filesystems:
      served:
        type: ext4
        over: [{fuse: {run: 'bindfs -f -o subtype=$(bindfs -V | cut -d. -f2) "$FSRIG_LOWER" "$FSRIG_UPPER"'}}]
    workloads:
      w:
        tool: command
        run: touch f; findmnt -no FSTYPE -T . | cut -d. -f2
        metrics: {minor: {pattern: '(\d+)'}}
    """
    with Lab(fsrig_prefix=PREFIX) as lab:
        run = lab.bench(lab.write("study.yml", text))
        taken, report = Run.open(run).host("local").counted, (run / "report.txt").read_text()
    found = [(it.variant["bindfs"], it.metrics["minor"]) for it in taken]
    assert sorted(found) == sorted([("old", 14), ("same", 14), ("new", 99)] * 2)
    assert [(list(it.proof["programs"]["bindfs"]), it.flags) for it in taken] == [(["bin/bindfs"], {})] * 6
    assert "versions old and same of bindfs have the same source" in " ".join(report.split())


def test_fuse_passthrough_is_measured_or_said_to_be_missing():
    with Lab(fsrig_prefix=PREFIX) as lab:
        samples = Run.open(lab.bench("fuse-passthrough", bench_scale="smoke")).host("local").counted
    has_it = " fuse_passthrough_open" in Path("/proc/kallsyms").read_text()
    assert len(samples) == 12
    for sample in samples:
        if sample.filesystem == "passthrough" and not has_it:
            assert sample.status == "skipped" and "no FUSE passthrough" in sample.reason
        else:
            assert sample.status == "ok", sample.reason
            assert ("bin/passthrough_hp" in sample.proof["programs"]["libfuse"]) == (
                sample.filesystem != "native"
            )
