"""fio as a built-in program: its source by the fio role's variables, its build, and its features."""

import re
import urllib.parse
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ansible.module_utils.common.yaml import yaml_load

from ...module_utils.errors import FsrigError
from ...module_utils.files import read_text, sha256_of
from ...module_utils.records import InstalledTool
from . import debian
from .cache import key_of
from .items import ROLES, Item
from .sources import COMMIT, Origin, Patch, Sources, apply, patch_records, unpack

_DEFAULTS = yaml_load((ROLES / "fio/defaults/main.yml").read_text())
FIRST_FENCED, FIRST_REFILLING = (3, 23), (3, 26)
SYSTEMS = Item("fio", "system-fio", packages=["fio"])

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


def item(source: Source, platform: str, sources: Sources, check_mode: bool = False) -> Item:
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
        return SYSTEMS
    for patch in source.patches:
        if not patch.is_file():
            raise FsrigError(f"fio_patches names {patch}, which is not a file on the control node.")
    if source.git_url:
        commit = sources.commit(source.git_url, source.git_ref, may_fetch=not check_mode)
        origin = sources.pinned(source.git_url, commit, is_git=True)
    else:
        origin = _tarball(source, sources) if source.tarball else release(source, sources)

    def given() -> dict[str, Path]:
        is_own = source.keep_files and source.own_patch != Source().own_patch
        files = {sha256_of(it): it for it in (*source.patches, *[source.own_patch] * is_own)}
        return files | ({origin.kept_as: origin.file()} if origin.kept_as else {})

    patches = [(it.name, it.read_bytes()) for it in source.patches]
    made = built(origin, patches, platform, source.own_patch if source.keep_files else None)
    return replace(made, given=given, link="bin/fio")


def release(source: Source, sources: Sources) -> Origin:
    # Downloads are cached by checksum, so the old checksum would give the old version under the new name.
    if (source.version == Source.version) != (source.version_sha256.lower() == Source.version_sha256):
        raise FsrigError("fio_version and fio_version_sha256 belong together. Set both, or neither.")
    sha256, name = source.version_sha256.lower(), f"fio-{source.version}.tar.gz"

    def file() -> Path:
        addresses = [f"https://brick.kernel.dk/snaps/{name}"]
        if mirror := debian.find_mirror(sources.mirror):
            addresses.insert(0, f"{mirror}/pool/main/f/fio/fio_{source.version}.orig.tar.gz")
        return sources.download(
            addresses, sha256, "Fetch it by other means, and set fio_tarball to its path."
        )

    return Origin(sha256, name, file)


def _tarball(source: Source, sources: Sources) -> Origin:
    if urllib.parse.urlsplit(source.tarball).scheme:
        if not re.fullmatch(r"[0-9a-fA-F]{64}", source.sha256):
            raise FsrigError("fio_tarball is a URL, so set fio_sha256 to the tarball's SHA-256.")
        return sources.pinned(source.tarball, source.sha256.lower())
    path = Path(source.tarball).expanduser()
    if not path.is_file():
        raise FsrigError(f"fio_tarball names {path}, which is not a file on the control node.")
    found = sha256_of(path)
    if source.sha256 and found != source.sha256.lower():
        raise FsrigError(f"The SHA-256 of {path} is {found}, but fio_sha256 is {source.sha256}.")
    return Origin(
        source.commit or found, path.name, lambda: path, COMMIT + source.commit if source.commit else found
    )


def built(
    origin: Origin,
    patches: list[Patch],
    platform: str,
    own_patch: Path | None,
    command: str = "",
    packages: Sequence[str] = (),
) -> Item:
    """`own_patch` is applied last, to a libpmem engine that refills its files."""
    command, checksums = command or COMMAND, [it["sha256"] for it in patch_records(patches)]
    key = key_of(
        origin.identity, checksums, sha256_of(own_patch) if own_patch else False, command, platform, *packages
    )

    def lay_out(work: Path) -> tuple[Path, InstalledTool]:
        top = unpack(origin.file(), work / "unpacked")
        if not (markers := [*top.glob("FIO-VERSION-GEN"), *top.glob("*/FIO-VERSION-GEN")]):
            raise FsrigError(f"{origin.description} does not hold fio's sources.")
        tree, applied = markers[0].parent, list(patches)

        def engine_refills() -> bool:
            return bool(re.search(r"=\s*generic_prepopulate_file", read_text(tree / "engines/libpmem.c")))

        apply(patches, tree, fuzz=2, advice=f"Correct it for {origin.description}, or leave it out.")
        if own_patch and engine_refills():
            applied.append((own_patch.name, own_patch.read_bytes()))
            apply(applied[-1:], tree, fuzz=2, advice="To build without it, set fio_keep_files=false.")
        return tree, {
            "source": origin.description,
            "source_id": origin.identity,
            "patches": patch_records(applied),
            # Commit 67719e1 made the engine read the `sync` option. A backport counts too.
            "fence_fix": "sync_io" in read_text(tree / "engines/libpmem.c"),
            "refills": engine_refills(),
        }

    return Item("fio", "fio", key, ["fio-runtime"], ["fio-build"], lay_out, command, "fio")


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
