"""Pinning, fetching, unpacking and patching sources, for programs, data and kernels alike."""

import hashlib
import os
import re
import tarfile
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...module_utils.errors import FsrigError
from ...module_utils.files import locked, sha256_of
from ...module_utils.process import run
from ...module_utils.records import InstalledTool
from ..study.programs import DEBIAN_SOURCE, is_address
from ..study.withheld import is_secret_file
from . import debian, download
from .cache import Cache, Entry, key_of

# With an identity, these name the tarball of a commit and of a folder. Any other file goes by its checksum.
COMMIT, SNAPSHOT = "commit-", "folder-"
# A patch's name and content.
Patch = tuple[str, bytes]


@dataclass(frozen=True)
class Origin:
    """A pinned source."""

    identity: str  # a commit, or a checksum
    description: str
    file: Callable[[], Path]  # on the control node, fetched if need be
    kept_as: str = ""  # its name in a run, if no address would give it again
    release: str = ""  # its version in Debian


class Sources:
    """`kept` has the sources of the run that is repeated, a folder for each."""

    def __init__(self, cache: Cache, mirror: str = "", kept: Path | None = None) -> None:
        self.cache, self.mirror, self._kept = cache, mirror, kept

    def pin(self, source: str, ref: str = "", sha256: str = "") -> Origin:
        """What a source is now. A branch may move later, or a folder be edited."""
        release = ""
        if ref:
            return self.pinned(source, self.commit(source, ref), is_git=True)
        if is_address(source):
            identity = sha256
        elif DEBIAN_SOURCE.fullmatch(source):
            entry = self._upstream(source)
            identity, release = entry.sha256, entry.record["version"]
        elif Path(source).is_dir() and not sha256:
            identity = self._snapshot(Path(source))
        else:
            identity = sha256_of(require_file(Path(source)))
        if sha256 and identity != sha256:
            raise FsrigError(f"The SHA-256 of {source} is {identity}, not {sha256}. Correct one of them.")
        return self.pinned(source, identity, release=release)

    def pinned(self, source: str, identity: str, is_git: bool = False, release: str = "") -> Origin:
        """A source as `pin` found it, perhaps on another control node."""
        is_own = bool(_tree(source)) if is_git else not is_address(source)
        is_folder = not is_git and bool(
            self._kept_file(SNAPSHOT + identity) or self._copy(identity) or Path(source).is_dir()
        )
        kept_as = (COMMIT if is_git else SNAPSHOT if is_folder else "") + identity

        def file() -> Path:
            if found := self._kept_file(kept_as):
                return found
            return self._archive(source, identity) if is_git else self._file(source, identity)

        description = public(source) + f" at {identity}" * is_git
        return Origin(identity, description, file, kept_as * is_own, release)

    def commit(self, source: str, ref: str, may_fetch: bool = True) -> str:
        """Without `may_fetch`, it is empty for a ref that has not been fetched yet."""
        if self.cache.peek(COMMIT + ref):
            return ref
        if tree := _tree(source):
            return commit_of(tree, ref)
        clone = self._clone(source)
        # A commit that is already here needs no fetch. A branch or a tag may have moved.
        if may_fetch and not (len(ref) >= 7 and _resolve(clone, ref).startswith(ref)):
            self._fetch(source)
        if not (commit := _resolve(clone, ref)) and may_fetch:
            raise FsrigError(f'{public(source)} has no branch, tag or commit "{ref}".')
        return commit

    def repository(self, source: str, commit: str) -> Path:
        """A git source on the control node: the user's own tree, or a mirror that has the commit."""
        if tree := _tree(source):
            return tree
        if not _resolve(self._clone(source), commit):
            self._fetch(source)
        return self._clone(source)

    def _fetch(self, source: str) -> None:
        with locked(clone := self._clone(source)):
            if (clone / "HEAD").exists():
                git(clone, "fetch", "-q", "--prune", "origin")
            else:
                git(Path.cwd(), "clone", "-q", "--mirror", "--", source, clone)

    def download(self, addresses: Sequence[str], sha256: str, advice: str = "") -> Path:
        def fetch(work: Path) -> tuple[Path, InstalledTool]:
            path = work / f"download-{public(addresses[0]).rpartition('/')[2][-100:]}"
            download.fetch(addresses, sha256, path, advice)
            return path, {}

        return self.cache.get(f"download-{sha256[:16]}", fetch).path

    def from_debian(self, package: str, is_source: bool, inside: str = "", suite: str = "") -> Entry:
        """The version that Debian had at the first fetch, or the file `inside` it."""
        suite = suite or debian.SUITE

        def fetch(work: Path) -> tuple[Path, InstalledTool]:
            path, version = debian.fetch(package, is_source, suite, self.mirror, work)
            record = InstalledTool(
                version=version,
                source=f"Debian {suite}: {package}",
                source_sha256=sha256_of(path),
                patches=[],
            )
            return download.extract_file(path, inside, work / "inside") if inside else path, record

        # A new key would replace what a cache has with today's version, and so stop a resumed run.
        names = {"debian_package": package * (not is_source), "debian_source": package * is_source}
        key = {**names, "url": "", "sha256": "", "inside": inside}
        return self.cache.get(f"download-{key_of(key, *[suite] * (suite != debian.SUITE))}", fetch)

    def _upstream(self, source: str) -> Entry:
        package, _, suite = source.removeprefix("debian:").partition("/")
        return self.from_debian(package, True, suite=suite)

    def _clone(self, source: str) -> Path:
        return self.cache.folder / f"git-{key_of(source)}"

    def _kept_file(self, name: str) -> Path | None:
        found = next((self._kept / name).glob("*"), None) if self._kept else None
        return found if found and (name.startswith((COMMIT, SNAPSHOT)) or sha256_of(found) == name) else None

    def _copy(self, identity: str) -> Path | None:
        entry = self.cache.peek(SNAPSHOT + identity)
        return entry.path if entry and entry.path.is_file() else None

    def _archive(self, source: str, commit: str) -> Path:
        def make(work: Path) -> tuple[Path, InstalledTool]:
            archive = ("archive", "--prefix=source/", "-o", work / "source.tar.gz", commit)
            git(self.repository(source, commit), *archive)
            return work / "source.tar.gz", {}

        return self.cache.get(COMMIT + commit, make).path

    def _file(self, source: str, identity: str) -> Path:
        if copy := self._copy(identity):
            return copy
        if is_address(source):
            return self.download([source], identity)
        if DEBIAN_SOURCE.fullmatch(source):
            places = [self._upstream(source).path]
        else:
            places = [Path(source).expanduser(), Path(Path(source).name).absolute()]
        for path in places:
            if path.is_dir() and path == places[0] and self._snapshot(path) == identity:
                return self._file(source, identity)
            if path.is_file() and sha256_of(path) == identity:
                return path
        raise FsrigError(
            f"{source} {'is not the one that the study pins' if places[0].exists() else 'is missing'}. "
            f"Put the one with the checksum {identity} there, or in the current folder."
        )

    def _snapshot(self, folder: Path) -> str:
        """Pack a folder into the cache. Its checksum is of the names and content, not of the times."""
        paths, digest = sorted(_source_files(folder)), hashlib.sha256()
        for path in paths:
            content = path.readlink() if path.is_symlink() else sha256_of(path)
            digest.update(
                os.fsencode(f"{path.relative_to(folder)}\0{content}\0{path.lstat().st_mode & 0o100}\0")
            )

        def make(work: Path) -> tuple[Path, InstalledTool]:
            with tarfile.open(work / "source.tar.gz", "w:gz", compresslevel=1) as archive:
                for path in paths:
                    archive.add(path, f"source/{path.relative_to(folder)}", False, filter=_without_owner)
            return work / "source.tar.gz", {}

        self.cache.get(SNAPSHOT + digest.hexdigest(), make)
        return digest.hexdigest()


def _source_files(folder: Path) -> Iterator[Path]:
    """Without what git ignores, object files, fsrig's runs and secrets. A run keeps the rest."""
    listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    ignored = git(folder, *listing).split("\0") if (folder / ".git").exists() else []
    skipped = {folder / name for name in ignored}

    def below(parent: Path) -> Iterator[Path]:
        for path in parent.iterdir():
            if path in skipped or path.name in (".git", "__pycache__") or path.suffix == ".o":
                continue
            if path.is_symlink() or path.is_file():
                yield from () if is_secret_file(str(path.relative_to(folder))) else (path,)
            elif path.is_dir() and not (path / "run.json").exists() | (path / "study.json").exists():
                yield from below(path)

    return below(folder)


def _without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def _tree(source: str) -> Path | None:
    """A git source that is read in place. Any other is cloned: an address, HOST:PATH or a bundle."""
    path = Path(source.removeprefix("file://"))
    return path if path.is_dir() or not (path.is_file() or ":" in str(path)) else None


def public(address: str) -> str:
    """The address without user, password and query, so that a run can record it."""
    return re.sub(r"(?<=://)[^/]*@|\?\S*", "", address)


def git(folder: Path, *words: object, ok: tuple[int, ...] | None = (0,)) -> str:
    command = ["env", "GIT_TERMINAL_PROMPT=0", "git", "-c", "core.hooksPath=/dev/null", "-C", folder]
    return run([*command, *words], ok=ok).stdout.strip()


def _resolve(tree: Path, ref: str) -> str:
    return git(tree, "rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^{{commit}}", ok=None)


def commit_of(tree: Path, ref: str) -> str:
    if not tree.is_dir():
        raise FsrigError(f"{tree} is not a folder on the control node.")
    # A subfolder of a repository is not treated as a git tree.
    if git(tree, "rev-parse", "--show-prefix"):
        raise FsrigError(f"{tree} is not the top of a git tree.")
    if not (commit := _resolve(tree, ref)):
        raise FsrigError(f'{tree} has no branch, tag or commit "{ref}".')
    return commit


def require_file(path: Path) -> Path:
    if path.is_dir():
        raise FsrigError(
            f"{path} is a folder, where a file is needed. Name a file in it, or pack it with tar."
        )
    if not path.is_file():
        raise FsrigError(f"There is no {path} on the control node.")
    return path


def unpack(archive: Path, folder: Path) -> Path:
    """Unpack a tarball into a new folder. Returns the top of the sources, since most hold one folder."""
    folder.mkdir()
    if (done := run(["tar", "-xf", archive, "--no-same-owner", "-C", folder], ok=None)).returncode:
        said = done.stderr.partition("\n")[0]
        raise FsrigError(f"{archive} cannot be unpacked ({said}). Give a tarball, a folder or a git tree.")
    first, *more = [*folder.iterdir()] or [folder]
    return first if first.is_dir() and not first.is_symlink() and not more else folder


class DoesNotBuild(FsrigError):
    """The build failed because of the source, not because of the control node."""


def apply(patches: Iterable[Patch], tree: Path, fuzz: int = 0, advice: str = "") -> None:
    for name, content in patches:
        with tempfile.NamedTemporaryFile(prefix="fsrig-") as file:
            file.write(content.removesuffix(b"\n") + b"\n")
            file.flush()
            options = ["-p1", "--forward", "--batch", f"--fuzz={fuzz}", "--no-backup-if-mismatch"]
            done = run(["patch", *options, "-d", tree, "-i", file.name], ok=None)
        if done.returncode:
            said = " ".join((done.stdout + done.stderr + advice).split())
            raise DoesNotBuild(f"{name} does not apply. {said}")


def as_patches(texts: Iterable[tuple[str, str]]) -> list[Patch]:
    return [(name, text.encode()) for name, text in texts]


def patch_records(patches: Iterable[Patch]) -> list[dict[str, str]]:
    return [{"name": name, "sha256": hashlib.sha256(content).hexdigest()} for name, content in patches]
