"""Sources, patches, the cache and the refusals. A tiny project with fio's layout keeps the builds short."""

import hashlib
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds import built_in, debian, deploy, fio, items
from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds.cache import Cache
from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds.sources import Sources

from tests.support.tools import deploy_all, installed, local_deployment

FENCE_FIX = "--- a/engines/libpmem.c\n+++ b/engines/libpmem.c\n@@ -1 +1 @@\n-odirect\n+sync_io\n"


class Bench:
    def __init__(self, home):
        self.home, self.tree = home, home / "fio-9.9"

    def sources(self, engine="sync_io", help_text="has no options", make="cp program fio"):
        (self.tree / "engines").mkdir(parents=True, exist_ok=True)
        files = {
            "FIO-VERSION-GEN": "",
            "engines/libpmem.c": f"{engine}\n",
            "configure": '#!/bin/sh\n# --disable-native)\necho "$@" >>' + f"{self.home}/builds\n"
            "touch config-host.mak config-host.h\n",
            "Makefile": f"fio:\n\t{make}\n",
            "program": f'#!/bin/sh\n[ "$1" = --version ] && echo fio-9.9 || echo "{help_text}"\n',
        }
        for name, text in files.items():
            (self.tree / name).write_text(text)
            (self.tree / name).chmod(0o755)
        subprocess.run(["tar", "-czf", "fio.tgz", self.tree.name], cwd=self.home, check=True)
        return str(self.home / "fio.tgz")

    def git(self, *arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", *arguments]
        return subprocess.check_output(command, cwd=self.tree, text=True).strip()

    def deployment(self, name="fio-libpmem", host="host", **source):
        return local_deployment([name], self.home / host, self.home / "cache", **source)

    def deploy(self, *arguments, **source):
        return deploy_all(self.deployment(*arguments, **source))["fio"]

    @property
    def builds(self):
        path = self.home / "builds"
        return path.read_text().splitlines() if path.exists() else []


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def test_the_default_is_the_pinned_release_with_our_patch():
    record = installed("fio-libpmem")["fio"]
    assert (record["version"], record["source_id"]) == ("3.33", fio.Source.version_sha256)
    assert (record["libpmem"], record["fence_fix"], record["refills"]) == (True, True, False)
    assert [patch["name"] for patch in record["patches"]] == ["libpmem-keep-written-files.patch"]
    assert record["sha256"] == hashlib.sha256(Path(record["path"]).read_bytes()).hexdigest()


def test_hosts_side_by_side_share_one_portable_build(bench):
    tarball = bench.sources()
    with ThreadPoolExecutor(8) as pool:
        records = list(pool.map(lambda number: bench.deploy(host=f"h{number}", tarball=tarball), range(8)))
    assert bench.builds == ["--disable-native"]
    assert len({record["sha256"] for record in records}) == 1
    assert all(os.access(record["path"], os.X_OK) for record in records)
    assert bench.deployment(host="new", tarball=tarball).packages(["fio"]) == ["fio-runtime"]


def test_hosts_that_share_a_prefix_do_not_trip_over_each_other(bench):
    tarball = bench.sources()
    with ThreadPoolExecutor(8) as pool:
        records = list(pool.map(lambda _: bench.deployment(tarball=tarball).install("fio"), range(24)))
    assert records == [bench.deployment(tarball=tarball).survey()["fio"]] * 24


def test_source_patches_and_platform_each_make_another_build(bench):
    patch = bench.home / "fix.patch"
    patch.write_text(FENCE_FIX)

    def key(platform="debian-12-x86_64", **source):
        return fio.item(fio.Source(**source), platform, Sources(Cache(bench.home))).key

    assert key() == key()
    assert key() != key(version="3.36", version_sha256="0" * 64)
    assert key() != key(keep_files_patch=str(patch))
    with pytest.raises(FsrigError, match="fio_version and fio_version_sha256"):
        key(version="3.36")
    keys = {
        key(),
        key("debian-13-x86_64"),
        key(patches=(patch,)),
        key(keep_files=False),
        key(tarball=bench.sources()),
    }
    assert len(keys) == 5


def test_a_damaged_program_is_replaced_on_the_host_and_in_the_cache(bench):
    tarball = bench.sources()
    record = bench.deploy(tarball=tarball)
    path = Path(record["path"])
    path.write_bytes(path.read_bytes().replace(b"9.9", b"1.1"))
    assert (bench.deploy(tarball=tarball), len(bench.builds)) == (record, 1)
    path.unlink()
    next(bench.home.glob("cache/tools/fio-*/fio")).write_text("torn")
    assert (bench.deploy(tarball=tarball), len(bench.builds)) == (record, 2)


def test_a_fio_without_the_fence_fix_is_refused_unbuilt_unless_patched_or_not_needed(bench):
    tarball, patch = bench.sources(engine="odirect"), bench.home / "fix.patch"
    with pytest.raises(FsrigError, match="lacks commit 67719e1"):
        bench.deploy(tarball=tarball)
    assert bench.builds == []
    assert bench.deploy("fio", tarball=tarball)["fence_fix"] is False
    with pytest.raises(FsrigError, match="lacks commit 67719e1"):
        bench.deployment(tarball=tarball).survey()
    patch.write_text(FENCE_FIX)
    assert bench.deploy(tarball=tarball, patches=(patch,))["patches"][0]["name"] == "fix.patch"


def test_a_fio_without_the_engine_is_refused_where_it_is_needed(bench):
    tarball = bench.sources(help_text="IO engine libpmem not found")
    with pytest.raises(FsrigError, match="has no libpmem engine"):
        bench.deploy(tarball=tarball)
    assert bench.deploy("fio", tarball=tarball)["libpmem"] is False


def test_a_git_branch_is_followed_and_a_commit_needs_no_fetch(bench):
    bench.sources()
    for step in (["init", "-qb", "work"], ["add", "."], ["commit", "-qm", "one"]):
        bench.git(*step)
    first, url = bench.git("rev-parse", "HEAD"), str(bench.tree)
    assert bench.deploy(git_url=url, git_ref="work")["source_id"] == first
    bench.git("commit", "--allow-empty", "-qm", "two")
    assert bench.deploy(git_url=url, git_ref="work")["source_id"] == bench.git("rev-parse", "HEAD")
    with pytest.raises(FsrigError, match='no branch, tag or commit "other"'):
        bench.deploy(git_url=url, git_ref="other")
    bench.tree.rename(bench.home / "gone")
    assert (bench.deploy(git_url=url, git_ref=first)["source_id"], len(bench.builds)) == (first, 2)


@pytest.mark.parametrize(("version", "usable"), [("3.16", False), ("3.23", True)])
def test_the_systems_fio_is_judged_by_its_version(bench, monkeypatch, version, usable):
    bench.sources()
    (bench.home / "fio").write_text((bench.tree / "program").read_text().replace("9.9", version))
    (bench.home / "fio").chmod(0o755)
    monkeypatch.setenv("PATH", str(bench.home), prepend=":")
    if usable:
        assert bench.deploy(system=True)["path"] == str(bench.home / "fio")
    else:
        with pytest.raises(FsrigError, match="The system's fio lacks commit"):
            bench.deploy(system=True)


def test_a_download_must_match_its_checksum(bench):
    path = Path(bench.sources())
    with pytest.raises(FsrigError, match="its SHA-256 is"):
        bench.deploy(tarball=path.as_uri(), sha256="0" * 64)
    right = hashlib.sha256(path.read_bytes()).hexdigest()
    assert bench.deploy(tarball=path.as_uri(), sha256=right)["source_id"] == right


def test_bad_input_gets_its_cause(bench):
    tarball, patch = bench.sources(make="echo 'no such header' >&2; false"), bench.home / "fix.patch"
    patch.write_text(FENCE_FIX.replace("odirect", "other"))
    for source, cause in [
        ({"tarball": tarball, "system": True}, "fio_tarball and fio_system"),
        ({"system": True, "patches": (patch,)}, "cannot be applied"),
        ({"git_ref": "fio-3.40"}, "Set fio_git_url too"),
        ({"sha256": "0" * 64}, "Set fio_tarball too"),
        ({"tarball": "missing.tgz"}, "not a file"),
        ({"tarball": Path(tarball).as_uri()}, "set fio_sha256"),
        ({"tarball": tarball, "sha256": "0" * 64}, "but fio_sha256 is"),
        ({"tarball": tarball, "patches": (patch,)}, "does not apply"),
        ({"tarball": tarball}, "no such header"),
        ({"name": "../fio"}, "There is no tool"),
    ]:
        with pytest.raises(FsrigError, match=cause):
            bench.deploy(**source)
    assert not list(bench.home.glob("host/fio*")) and not list(bench.home.glob("cache/tools/*/record.json"))


def test_an_archive_is_extract_matching_and_unpacked(bench):
    tarball = Path(bench.sources())
    wanted = {"url": tarball.as_uri(), "sha256": hashlib.sha256(tarball.read_bytes()).hexdigest()}
    (bench.home / "part").mkdir()
    description = {"download": {**wanted, "keep": ["*/engines"], "unpack": True, "strip": 2}}
    (bench.home / "part/tool.yml").write_text(json.dumps(description))
    deployment = bench.deployment("fio")
    deployment.items = {"part": built_in.item("part", "", Sources(deployment.cache), bench.home)}
    record = deployment.install("part")
    assert [path.name for path in Path(record["path"]).iterdir()] == ["libpmem.c"]
    assert (record["source_sha256"], deployment.survey()) == (wanted["sha256"], {"part": record})


def test_all_tools_in_place_cost_one_call_and_none_cost_none(tmp_path):
    calls = []

    def call(tools):
        calls.append(tools)
        return [{"record": None} for _ in tools]

    shipped = [path.parent.name for path in items.ROLES.glob("tools/files/*/tool.yml")]
    for names in ([], ["fio", "fio-libpmem", *shipped]):
        deploy.Deployment(
            names, deploy.Connection(call, str), "", Sources(Cache(tmp_path)), fio.Source()
        ).survey()
    assert [len(tools) for tools in calls] == [1 + len(shipped)]
    assert list(tmp_path.iterdir()) == []


def test_a_machine_with_no_debian_sources_takes_mmdebstraps_mirror(tmp_path, monkeypatch):
    for name, text in (("apt-get", "#!/bin/sh\n"), ("mmdebstrap", "    my $mirror    = 'file:/mirror';\n")):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert (debian.find_mirror(), debian.find_mirror("file:/mine/")) == ("file:/mirror", "file:/mine")
