"""What the tools role can put on a host, and the tools that `roles/tools/files/NAME/tool.yml` describe."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from ...module_utils.errors import FsrigError
from ...module_utils.files import sha256_of
from ...module_utils.records import InstalledTool
from . import debian, download
from .cache import Cache, Maker, key_of

ROLES = Path(__file__).resolve().parents[3] / "roles"


@dataclass(frozen=True)
class Build:
    """A shell command to run in a source folder, and the metadata of the program that it builds."""

    sources: Path
    command: str
    output: str
    record: InstalledTool


@dataclass(frozen=True)
class Item:
    """A tool. Its key is a hash of its inputs, and is known without fetching it."""

    name: str
    kind: str  # program, fio, system-fio, file or folder
    key: str = ""
    packages: list[str] = field(default_factory=list)
    build_packages: list[str] = field(default_factory=list)
    build: Callable[[Path], Build] | None = None  # lays out the sources in an empty folder
    fetch: Maker | None = None
    strip: int = 0
    # Gives the user's own files that it is built from, by checksum. A run keeps them for its reruns.
    given: Callable[[], dict[str, Path]] = dict

    @property
    def folder(self) -> str:
        return f"{self.name}-{self.key}"


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _BuildSection(_Strict):
    packages: list[str] = ["compiler"]
    run: str
    output: str


class _DownloadSection(_Strict):
    debian_package: str = ""
    debian_source: str = ""
    url: str = ""
    sha256: str = ""
    inside: str = ""
    keep: list[str] = []
    unpack: bool = False
    strip: int = 0

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if sum(map(bool, (self.debian_package, self.debian_source, self.url))) != 1:
            raise ValueError("give one of debian_package, debian_source and url")
        if bool(self.url) != bool(self.sha256):
            raise ValueError("url and sha256 go together")
        return self


class _Description(_Strict):
    description: str = ""
    packages: list[str] = []
    build: _BuildSection | None = None
    download: _DownloadSection | None = None


def described(
    name: str, platform: str, cache: Cache, mirror: str, root: Path = ROLES / "tools/files"
) -> Item:
    """The tool that a folder describes."""
    known = sorted(path.parent.name for path in root.glob("*/tool.yml"))
    if name not in known:
        raise FsrigError(
            f'There is no tool "{name}". Choose from: {", ".join(["fio", "fio-libpmem", *known])}.'
        )
    path = root / name / "tool.yml"
    try:
        tool = _Description.model_validate(yaml.safe_load(path.read_bytes()))
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise FsrigError(f"{path}: {faults}.") from None
    except yaml.YAMLError as error:
        raise FsrigError(f"{path}: {error}") from None
    if tool.build and not tool.download:
        return _built(path.parent, tool.build, tool.packages, platform)
    if tool.download and not tool.build:
        return _downloaded(name, tool.download, tool.packages, cache, mirror)
    raise FsrigError(f"{path} needs either build or download.")


def _built(folder: Path, build: _BuildSection, packages: list[str], platform: str) -> Item:
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != "tool.yml"]
    version = key_of(
        {str(path.relative_to(folder)): sha256_of(path) for path in files}, build.run, build.output
    )

    def lay_out(work: Path) -> Build:
        sources = shutil.copytree(folder, work / "sources")
        return Build(sources, build.run, build.output, {"version": version, "patches": []})

    return Item(folder.name, "program", key_of(version, platform), packages, build.packages, lay_out)


def _downloaded(name: str, wanted: _DownloadSection, packages: list[str], cache: Cache, mirror: str) -> Item:
    package = wanted.debian_package or wanted.debian_source

    def whole(work: Path) -> tuple[Path, InstalledTool]:
        if package:
            path, version = debian.fetch(package, bool(wanted.debian_source), mirror, work)
            source = f"Debian {debian.SUITE}: {package}"
        else:
            path, version, source = work / wanted.url.rsplit("/", 1)[-1], wanted.sha256[:16], wanted.url
            download.fetch([wanted.url], wanted.sha256, path)
        record = InstalledTool(version=version, source=source, source_sha256=sha256_of(path), patches=[])
        return download.extract_file(path, wanted.inside, work / "inside") if wanted.inside else path, record

    def part(work: Path) -> tuple[Path, InstalledTool]:
        origin = key_of(wanted.model_dump(exclude={"keep", "unpack", "strip"}))
        entry, path = cache.get(f"download-{origin}", whole), work / f"{name}.tar.gz"
        if wanted.keep:
            download.extract_matching(entry.path, wanted.keep, path)
        else:
            path = work / entry.path.name
            path.hardlink_to(entry.path)
        return path, entry.record

    kind = "folder" if wanted.unpack else "file"
    return Item(name, kind, key_of(wanted.model_dump()), packages, fetch=part, strip=wanted.strip)
