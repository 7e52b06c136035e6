"""A kernel's source as a copy in the cache. The user's own tree is only ever read."""

import contextlib
import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from ....module_utils.errors import FsrigError
from ....module_utils.files import locked, read_text, sha256_of
from ....module_utils.process import run
from ...study.kernels import DEBIAN
from ...study.model import Kernel
from ...study.programs import is_address
from .. import built_in, sources
from ..cache import Cache, key_of
from ..sources import commit_of, git, require_file

# Compare by content and do not copy times, so that make rebuilds only the files that changed.
RSYNC = ("rsync", "--recursive", "--links", "--perms", "--checksum", "--delete")
# Build products to leave out of the copy. `make mrproper` removes the rest.
_PRODUCTS = (".git", "*.o", "*.ko", "*.a", ".*.cmd", "/vmlinux", "/.tmp_*", "/.config*", "/.version")


def require_present(kernel: Kernel) -> None:
    """The checks of `identify`, without copying or fetching. A rerun has its source in the cache."""
    for name in kernel.file:
        require_file(Path(name))
    if kernel.source in ("", DEBIAN) or kernel.identity or is_address(kernel.source):
        return
    source = Path(kernel.source)
    if kernel.ref:
        commit_of(source, kernel.ref)
    elif source.is_dir():
        _top(source, kernel.source)
    else:
        require_file(source)


def share(tree: Path, clone: Path) -> None:
    """A clone without files, which reads the tree's objects in place."""
    if not (clone / ".git").is_dir():
        partial = clone.with_name(f".{clone.name}.new")
        shutil.rmtree(partial, ignore_errors=True)
        run(["git", "clone", "-q", "--shared", "--no-checkout", "--", tree, partial])
        partial.rename(clone)
    # A blobless tree lacks the files of most commits. The clone fetches its own from the same remote.
    promisors = git(tree, "config", "--type=bool", "--get-regexp", r"^remote\..*\.promisor$", ok=(0, 1))
    names = re.findall(r"(?m)^remote\.(.*)\.promisor true$", promisors)
    for name in {*names, git(tree, "config", "extensions.partialClone", ok=(0, 1))} - {""}:
        url = git(tree, "remote", "get-url", "--", name)
        git(clone, "config", f"remote.files-{name}.url", tree / url if (tree / url).is_dir() else url)
        git(clone, "config", f"remote.files-{name}.promisor", "true")


class Sources:
    def __init__(self, cache: Cache, mirror: str) -> None:
        self._shared = sources.Sources(cache, mirror)
        self.folder = cache.folder.with_name("kernels")

    def identify(self, kernel: Kernel) -> str:
        """Identify the source's content now. A folder is copied, so it can be edited during the run."""
        if kernel.file:
            return key_of([sha256_of(require_file(Path(name))) for name in kernel.file])
        if not kernel.source:
            return ""
        if kernel.ref:
            return self._shared.commit(kernel.source, kernel.ref)
        if archive := self._archive(kernel):
            return sha256_of(archive)
        with locked(self._copy_of(kernel)):
            return self._snapshot(kernel)

    @contextlib.contextmanager
    def tree(self, kernel: Kernel) -> Iterator[Path]:
        """The source that `kernel.identity` names, without patches."""
        copy = self._copy_of(kernel)
        with locked(copy):
            if kernel.ref:
                _check_out(self._shared.repository(kernel.source, kernel.identity), kernel.identity, copy)
            elif read_text(copy.with_suffix(".id")) != kernel.identity:
                archive = self._archive(kernel)
                if (_unpack(archive, copy) if archive else self._snapshot(kernel)) != kernel.identity:
                    raise FsrigError(
                        f"{kernel.source} has changed since the run began. Undo that change, or give the "
                        "study's own file as bench_study for a new run."
                    )
            yield _top(copy, kernel.source)

    def _copy_of(self, kernel: Kernel) -> Path:
        return self.folder / f"source-{key_of(kernel.source, bool(kernel.ref))}"

    def _archive(self, kernel: Kernel) -> Path | None:
        if kernel.source != DEBIAN:
            return None if Path(kernel.source).is_dir() else require_file(Path(kernel.source))
        item = built_in.item("kernel-tree", "", self._shared)
        assert item.fetch
        return item.fetch().path

    def _snapshot(self, kernel: Kernel) -> str:
        copy, top = self._copy_of(kernel), _top(Path(kernel.source), kernel.source)
        copy.with_suffix(".id").unlink(missing_ok=True)
        run([*RSYNC, "--chmod=u+w", *(f"--exclude={it}" for it in _PRODUCTS), f"{top}/", copy])
        # Files that another build generated would be used in place of this build's own.
        if (copy / "include/config").exists():
            run(["env", "-i", f"PATH={os.environ['PATH']}", "make", "-C", copy, "mrproper"])
        digest = hashlib.sha256()
        for path in sorted(copy.rglob("*")):
            content = path.readlink() if path.is_symlink() else path.is_file() and sha256_of(path)
            digest.update(os.fsencode(f"{path.relative_to(copy)}\0{content}\0"))
        copy.with_suffix(".id").write_text(digest.hexdigest())
        return digest.hexdigest()


def _top(folder: Path, name: str) -> Path:
    """A tarball usually holds one folder."""
    found = [it for it in (folder, *folder.iterdir()) if (it / "scripts/kconfig").is_dir()]
    if len(found) != 1:
        raise FsrigError(f"{name} does not hold one Linux source tree. For a bare repository, give a ref.")
    return found[0]


def _check_out(tree: Path, commit: str, clone: Path) -> None:
    share(tree, clone)
    # Remove the stale lock of a killed checkout. The caller's lock rules out a running one.
    (clone / ".git/index.lock").unlink(missing_ok=True)
    if not git(clone, "rev-parse", "-q", "--verify", f"{commit}^{{commit}}", ok=None):
        # git does not share the objects of a shallow tree.
        git(clone, "fetch", "-q", "--update-shallow", "origin", commit)
    git(clone, "checkout", "-q", "--force", "--detach", commit)
    git(clone, "clean", "-qfdx")


def _unpack(archive: Path, copy: Path) -> str:
    copy.with_suffix(".id").unlink(missing_ok=True)
    shutil.rmtree(copy, ignore_errors=True)
    sources.unpack(archive, copy)
    copy.with_suffix(".id").write_text(identity := sha256_of(archive))
    return identity
