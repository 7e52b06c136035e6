"""Where a kernel's source comes from, and whether its config took. tests/vm builds real ones."""

import functools
import http.server
import subprocess
import threading
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds.cache import Cache
from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds.kernel import config
from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds.kernel.sources import Sources
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.model import Kernel

from tests.support.bisecting import commit_all, state_of


@pytest.fixture
def tree(tmp_path):
    tree = tmp_path / "my linux"
    (tree / "scripts/kconfig").mkdir(parents=True)
    (tree / "scripts/kconfig/Makefile").touch()
    (tree / "Kconfig").write_text("config HIDDEN\n\tbool\nmenuconfig SHOWN\n\tbool 'x'\n")
    (tree / "a.c").write_text("one")
    return tree


@pytest.fixture
def sources(tmp_path):
    return Sources(Cache(tmp_path / "cache"), "")


def pinned(sources, source, **keys):
    kernel = Kernel(source=str(source), **keys)
    kernel.identity = sources.identify(kernel)
    return kernel


def content(sources, kernel):
    with sources.tree(kernel) as copy:
        return {path.name: path.read_text() for path in copy.glob("[a-c].*")}


@pytest.mark.parametrize("shallow", [False, True])
def test_a_ref_gives_its_commit_and_leaves_the_tree_alone(tmp_path, tree, sources, shallow):
    first = commit_all(tree, "First")
    if shallow:
        subprocess.run(
            ["git", "clone", "-q", "--depth=1", tree.as_uri(), tree := tmp_path / "few"], check=True
        )
    old = pinned(sources, tree, ref="main")
    assert (old.identity, content(sources, old)) == (first, {"a.c": "one"})
    (tree / "a.c").rename(tree / "b.c")
    commit_all(tree, "Second")
    (tree / "c.c").write_text("not committed")
    before = state_of(tree)
    assert content(sources, pinned(sources, tree, ref="main")) == {"b.c": "one"}
    assert content(sources, old) == {"a.c": "one"}
    assert state_of(tree) == before
    with pytest.raises(FsrigError, match='has no branch, tag or commit "v9"'):
        pinned(sources, tree, ref="v9")
    with pytest.raises(FsrigError, match="not the top of a git tree"):
        pinned(sources, tree / "scripts", ref="main")


def test_a_git_address_is_cloned_and_its_commit_outlasts_the_branch(tmp_path, tree, sources):
    def publish(message):
        commit = commit_all(tree, message)
        subprocess.run(["git", "-C", tree, "update-server-info"], check=True)
        return commit

    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=str(tree))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address, first = f"http://127.0.0.1:{server.server_port}/.git", publish("First")
        old = pinned(sources, address, ref="main")
        (tree / "a.c").write_text("two")
        publish("Second")
        assert content(sources, pinned(sources, address, ref="main")) == {"a.c": "two"}
        # A rerun on another control node has only the commit.
        assert (old.identity, content(Sources(Cache(tmp_path / "other/cache"), ""), old)) == (
            first,
            {"a.c": "one"},
        )
        server.shutdown()


@pytest.mark.parametrize("left_out", ["blob:none", "tree:0"])
def test_a_partial_clone_gives_a_commit_whose_files_it_lacks(tmp_path, tree, sources, left_out, monkeypatch):
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    commit_all(tree, "First")
    (tree / "a.c").write_text("two")
    commit_all(tree, "Second")
    subprocess.run(["git", "-C", tree, "config", "uploadpack.allowFilter", "true"], check=True)
    clone = tmp_path / "partial"
    subprocess.run(["git", "clone", "-q", f"--filter={left_out}", tree.as_uri(), clone], check=True)
    before = state_of(clone), sorted(clone.glob(".git/objects/pack/*"))
    assert content(sources, pinned(sources, clone, ref="main~")) == {"a.c": "one"}
    assert (state_of(clone), sorted(clone.glob(".git/objects/pack/*"))) == before


def test_a_folder_is_taken_as_it_stood_when_the_run_began(tree, sources):
    kernel = pinned(sources, tree)
    (tree / "a.o").write_text("built")
    assert pinned(sources, tree).identity == kernel.identity
    (tree / "a.c").write_text("two")
    assert content(sources, kernel) == {"a.c": "one"}
    assert content(sources, pinned(sources, tree)) == {"a.c": "two"}
    with pytest.raises(FsrigError, match="has changed since the run began"):
        content(sources, kernel)


def test_a_tarball(tmp_path, tree, sources):
    subprocess.run(["tar", "-caf", tmp_path / "linux.tar.xz", "-C", tmp_path, tree.name], check=True)
    assert content(sources, pinned(sources, tmp_path / "linux.tar.xz")) == {"a.c": "one"}
    for wrong, cause in ((tree / "scripts", "one Linux source tree"), (Path("/lost.tar"), "There is no")):
        with pytest.raises(FsrigError, match=cause):
            pinned(sources, wrong)


def test_a_file_that_only_the_distribution_has_is_left_out_of_its_config(tree):
    """Fedora's kernel.spec makes kernel.sbat, and writes its name into the config."""
    kept = ['CONFIG_MODPROBE_PATH="/usr/sbin/modprobe"', 'CONFIG_BOOT_CONFIG_EMBED_FILE="a.c"']
    theirs = ['CONFIG_EFI_SBAT_FILE="kernel.sbat"', 'CONFIG_SYSTEM_BLACKLIST_HASH_LIST="certs/revoked"']
    lines = config.starting_point("\n".join([*theirs, *kept, ""]), tree).splitlines()
    assert [line for line in lines if line in theirs + kept] == kept


def test_a_change_that_did_not_take_or_names_nothing_is_a_fault(tree):
    text = config.changed("CONFIG_A=y\n# CONFIG_B is not set\nCONFIG_AB=m\n", {"A": "n", "B": "m"})
    assert text == "CONFIG_AB=m\n# CONFIG_A is not set\nCONFIG_B=m\n"
    assert config.faults(text, {"A": "n", "B": "m"}, tree) == []
    assert config.faults("", {"HIDDEN": "n"}, tree) == []
    undone, unknown = config.faults("CONFIG_HIDDEN=y\n", {"HIDDEN": "n", "SHOWM": "n"}, tree)
    assert undone.startswith("HIDDEN is y and not n") and 'Did you mean "SHOWN"' in unknown
