"""fsrig's own programs and data, each described by `roles/tools/files/NAME/tool.yml`."""

import shutil
from pathlib import Path
from typing import Self

import yaml
from pydantic import ValidationError, model_validator

from ...module_utils.errors import FsrigError
from ...module_utils.files import sha256_of
from ...module_utils.records import InstalledTool
from ..study.model import Model
from ..study.programs import BUILT_IN, built_in
from . import download
from .cache import Entry, key_of
from .items import Item
from .sources import Sources


class _Build(Model):
    packages: list[str] = ["compiler"]  # noqa: RUF012 (pydantic copies it)
    run: str
    output: str


class _Download(Model):
    debian_package: str = ""
    debian_source: str = ""
    url: str = ""
    sha256: str = ""
    inside: str = ""
    keep: list[str] = []  # noqa: RUF012
    unpack: bool = False
    strip: int = 0

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if sum(map(bool, (self.debian_package, self.debian_source, self.url))) != 1:
            raise ValueError("give one of debian_package, debian_source and url")
        if bool(self.url) != bool(self.sha256):
            raise ValueError("url and sha256 go together")
        return self


class _Description(Model):
    description: str = ""
    packages: list[str] = []  # noqa: RUF012
    build: _Build | None = None
    download: _Download | None = None


def item(name: str, platform: str, sources: Sources, root: Path = BUILT_IN) -> Item:
    path = root / name / "tool.yml"
    if "/" in name or not path.is_file():
        known = ", ".join(["fio", "fio-libpmem", *built_in()])
        raise FsrigError(f'There is no tool "{name}". Choose from: {known}.')
    try:
        tool = _Description.model_validate(yaml.safe_load(path.read_bytes()))
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise FsrigError(f"{path}: {faults}.") from None
    except yaml.YAMLError as error:
        raise FsrigError(f"{path}: {error}") from None
    if tool.build and not tool.download:
        return _program(path.parent, tool.build, tool.packages, platform)
    if tool.download and not tool.build:
        return _data(name, tool.download, tool.packages, sources)
    raise FsrigError(f"{path} needs either build or download.")


def _program(folder: Path, build: _Build, packages: list[str], platform: str) -> Item:
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != "tool.yml"]
    version = key_of(
        {str(path.relative_to(folder)): sha256_of(path) for path in files}, build.run, build.output
    )

    def lay_out(work: Path) -> tuple[Path, InstalledTool]:
        return shutil.copytree(folder, work / "sources"), {"version": version, "patches": []}

    key = key_of(version, platform)
    return Item(folder.name, "program", key, packages, build.packages, lay_out, build.run, build.output)


def _data(name: str, wanted: _Download, packages: list[str], sources: Sources) -> Item:
    key = key_of(wanted.model_dump())

    def make(work: Path) -> tuple[Path, InstalledTool]:
        if package := wanted.debian_package or wanted.debian_source:
            whole = sources.from_debian(package, bool(wanted.debian_source), wanted.inside)
            path, record = whole.path, whole.record
        else:
            path = sources.download([wanted.url], sha256 := wanted.sha256.lower())
            record = {"version": sha256[:16], "source": wanted.url, "source_sha256": sha256, "patches": []}
            path = download.extract_file(path, wanted.inside, work / "inside") if wanted.inside else path
        if wanted.keep:
            download.extract_matching(path, wanted.keep, made := work / f"{name}.tar.gz")
        else:
            (made := work / path.name.removeprefix("download-")).hardlink_to(path)
        return made, record

    def fetch() -> Entry:
        return sources.cache.get(f"{name}-{key}", make)

    return Item(name, "folder" if wanted.unpack else "file", key, packages, fetch=fetch, strip=wanted.strip)
