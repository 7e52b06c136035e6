"""Which fio a host gets: the pinned release, the user's tarball or git ref, or the system's."""

import re
import urllib.parse
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ansible.module_utils.common.yaml import yaml_load

from ...module_utils.errors import FsrigError
from ...module_utils.files import locked, read_text, sha256_of
from ...module_utils.process import run
from ...module_utils.records import InstalledTool
from . import debian, download
from .cache import Cache, key_of
from .items import ROLES, Build, Item

_DEFAULTS = yaml_load((ROLES / "fio/defaults/main.yml").read_text())
FIRST_FENCED, FIRST_REFILLING = (3, 23), (3, 26)
# With a commit's id, this names a tarball of that commit.
COMMIT = "commit-"

# One build serves every host of a platform, so it may depend neither on the builder's processor nor on
# the libraries that happen to be there. Each switch is passed only to a configure that knows it.
COMMAND = """\
for part in native rdma rados rbd http gfapi tcmalloc libnfs libzbc libblkio xnvme dfs isal isal64; do
    if grep -q -e "--disable-$part)" configure; then set -- "$@" "--disable-$part"; fi
done
./configure "$@"
sed -i -E '/PMEMBLK|LIBRPMA|LIBPMEM2/d' config-host.mak config-host.h
make -j"$(nproc)" OPTFLAGS=-ffast-math fio
"""


@dataclass(frozen=True)
class Source:
    """The fio role's variables."""

    tarball: str = ""
    sha256: str = ""
    git_url: str = ""
    git_ref: str = "HEAD"
    commit: str = ""  # no variable: the commit that `tarball` was made from, in a rerun
    patches: tuple[Path, ...] = ()
    keep_files: bool = True
    system: bool = False
    version: str = _DEFAULTS["fio_version"]
    version_sha256: str = _DEFAULTS["fio_version_sha256"]
    keep_files_patch: str = _DEFAULTS["fio_keep_files_patch"]

    @property
    def own_patch(self) -> Path:
        return ROLES / "fio/files" / Path(self.keep_files_patch).expanduser()


@dataclass(frozen=True)
class _Origin:
    identity: str
    description: str
    archive: Callable[[Path], Path]  # given a folder to work in
    given: Callable[[], dict[str, Path]] = dict  # for a source that only the control node has


def item(source: Source, platform: str, cache: Cache, mirror: str, check_mode: bool = False) -> Item:
    chosen = {"fio_tarball": source.tarball, "fio_git_url": source.git_url, "fio_system": source.system}
    if len(names := [name for name, value in chosen.items() if value]) > 1:
        raise FsrigError(f"{' and '.join(names)} each select a version of fio. Keep one of them.")
    if source.git_ref != "HEAD" and not source.git_url:
        raise FsrigError("fio_git_ref is set, but names no repository. Set fio_git_url too.")
    if source.sha256 and not source.tarball:
        raise FsrigError("fio_sha256 is set, but there is no tarball to check. Set fio_tarball too.")
    if source.system:
        if source.patches:
            raise FsrigError("fio_patches cannot be applied to the system's fio. Drop it or fio_system.")
        return Item("fio", "system-fio", packages=["fio"])
    for patch in source.patches:
        if not patch.is_file():
            raise FsrigError(f"fio_patches names {patch}, which is not a file on the control node.")
    origin = _from_git(source, cache, check_mode) if source.git_url else _from_tarball(source, cache, mirror)
    patches = [sha256_of(patch) for patch in source.patches]
    own = source.keep_files and sha256_of(source.own_patch)
    key = key_of(origin.identity, patches, own, COMMAND, platform)

    def given() -> dict[str, Path]:
        files = dict(zip(patches, source.patches, strict=True)) | origin.given()
        return files | {own: source.own_patch} if own and source.own_patch != Source().own_patch else files

    build = partial(_build, source, origin)
    return Item("fio", "fio", key, ["fio-runtime"], ["fio-build"], build, given=given)


def _public(address: str) -> str:
    """The address without user, password and query, so that a run can record it."""
    return re.sub(r"(?<=://)[^/]*@|\?\S*", "", address)


def _from_tarball(source: Source, cache: Cache, mirror: str) -> _Origin:
    if source.tarball and not urllib.parse.urlsplit(source.tarball).scheme:
        path = Path(source.tarball).expanduser()
        if not path.is_file():
            raise FsrigError(f"fio_tarball names {path}, which is not a file on the control node.")
        found = sha256_of(path)
        if source.sha256 and found != source.sha256.lower():
            raise FsrigError(f"The SHA-256 of {path} is {found}, but fio_sha256 is {source.sha256}.")
        name = COMMIT + source.commit if source.commit else found
        return _Origin(source.commit or found, path.name, lambda work: path, lambda: {name: path})
    if source.tarball and not re.fullmatch(r"[0-9a-fA-F]{64}", source.sha256):
        raise FsrigError("fio_tarball is a URL, so set fio_sha256 to the tarball's SHA-256.")
    # Downloads are cached by checksum, so the old checksum would give the old version under the new name.
    if (source.version == Source.version) != (source.version_sha256.lower() == Source.version_sha256):
        raise FsrigError("fio_version and fio_version_sha256 belong together. Set both, or neither.")
    sha256 = (source.sha256 if source.tarball else source.version_sha256).lower()

    def fetch(work: Path) -> tuple[Path, InstalledTool]:
        addresses = [source.tarball or f"https://brick.kernel.dk/snaps/fio-{source.version}.tar.gz"]
        if not source.tarball and (found := debian.find_mirror(mirror)):
            addresses.insert(0, f"{found}/pool/main/f/fio/fio_{source.version}.orig.tar.gz")
        advice = "Fetch it by other means, and set fio_tarball to its path."
        download.fetch(addresses, sha256, work / "fio.tar", advice)
        return work / "fio.tar", {}

    description = _public(source.tarball) or f"fio-{source.version}.tar.gz"
    return _Origin(sha256, description, lambda work: cache.get(f"download-{sha256[:16]}", fetch).path)


def _from_git(source: Source, cache: Cache, check_mode: bool) -> _Origin:
    clone = cache.folder / f"git-{key_of(source.git_url)}"
    git = ["env", "GIT_TERMINAL_PROMPT=0", "git", f"--git-dir={clone}"]

    def resolve() -> str:
        wanted = f"{source.git_ref}^{{commit}}"
        return run([*git, "rev-parse", "-q", "--verify", "--end-of-options", wanted], ok=None).stdout.strip()

    # A commit that is already cached needs no fetch. A branch or a tag may have moved.
    is_here = len(source.git_ref) >= 7 and resolve().startswith(source.git_ref)
    if not check_mode and not is_here:
        with locked(clone):
            if (clone / "HEAD").exists():
                run([*git, "fetch", "-q", "--prune", "origin"])
            else:
                run([*git[:3], "clone", "-q", "--mirror", "--", source.git_url, clone])
    commit = resolve()
    if not commit and not check_mode:
        raise FsrigError(
            f'{_public(source.git_url)} has no branch, tag or commit "{source.git_ref}" (fio_git_ref).'
        )

    def archive(work: Path) -> Path:
        run([*git, "archive", "--prefix=fio/", "-o", work / "fio.tar.gz", commit])
        return work / "fio.tar.gz"

    def given() -> dict[str, Path]:
        if not Path(source.git_url.removeprefix("file://")).is_dir():
            return {}
        return {COMMIT + commit: cache.get(COMMIT + commit, lambda work: (archive(work), {})).path}

    return _Origin(commit, f"{_public(source.git_url)} at {commit}", archive, given)


def _build(source: Source, origin: _Origin, work: Path) -> Build:
    unpacked = work / "unpacked"
    unpacked.mkdir()
    run(["tar", "-xf", origin.archive(work), "--no-same-owner", "-C", unpacked])
    markers = [*unpacked.glob("FIO-VERSION-GEN"), *unpacked.glob("*/FIO-VERSION-GEN")]
    if not markers:
        raise FsrigError(f"{origin.description} does not hold fio's sources.")
    tree, patches = markers[0].parent, list(source.patches)

    def engine_refills() -> bool:
        return bool(re.search(r"=\s*generic_prepopulate_file", read_text(tree / "engines/libpmem.c")))

    for patch in patches:
        _apply(patch, tree, origin, "Correct it, or take it out of fio_patches.")
    if source.keep_files and engine_refills():
        _apply(source.own_patch, tree, origin, "To build without it, set fio_keep_files=false.")
        patches.append(source.own_patch)
    record: InstalledTool = {
        "source": origin.description,
        "source_id": origin.identity,
        "patches": [{"name": patch.name, "sha256": sha256_of(patch)} for patch in patches],
        # Commit 67719e1 made the engine read the `sync` option. A backport counts too.
        "fence_fix": "sync_io" in read_text(tree / "engines/libpmem.c"),
        "refills": engine_refills(),
    }
    return Build(tree, COMMAND, "fio", record)


def _apply(patch: Path, tree: Path, origin: _Origin, advice: str) -> None:
    done = run(["patch", "-p1", "--forward", "--batch", "-d", tree, "-i", patch.absolute()], ok=None)
    if done.returncode:
        said = " ".join((done.stdout + done.stderr).split())
        raise FsrigError(f"The patch {patch} does not apply to {origin.description}: {said} {advice}")


def describe_system(record: InstalledTool) -> InstalledTool:
    """Complete the record of a distribution's fio. Its features are inferred from its version."""
    version = tuple(int(number) for number in re.findall(r"\d+", record["version"])[:2])
    fenced, refills = version >= FIRST_FENCED, version >= FIRST_REFILLING
    return {**record, "fence_fix": fenced, "refills": refills, "source": "system", "patches": []}


def require_libpmem(record: InstalledTool) -> None:
    """Refuse a fio that would measure a libpmem workload wrongly. Unknown features are accepted."""
    name = "The system's fio" if record["source"] == "system" else f"The fio from {record['source']}"
    advice = f"Unset fio_system, fio_tarball, fio_git_url and fio_version to get fio {Source.version}"
    if not record.get("libpmem", True):
        raise FsrigError(
            f"{name} has no libpmem engine, which this study needs. {advice}; a build has the engine "
            "where libpmem 1.5 or later is installed with its headers."
        )
    if not record["fence_fix"]:
        raise FsrigError(
            f"{name} lacks commit 67719e1 (fio 3.23), so its libpmem writes are not fenced as this study "
            f"needs. {advice}, or add that commit to fio_patches."
        )
