"""Getting tools onto one host: one call to see what is there, and one more for each that is not."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...module_utils.errors import FsrigError
from ...module_utils.files import sha256_of
from ...module_utils.linux.package_names import BY_NAME
from ...module_utils.records import HostFacts, InstalledTool
from ...module_utils.toolstore import Answer, Request
from ...module_utils.units import format_size
from ..study import variables
from . import built_in, download, fio, sysroot
from .items import Item
from .sources import Sources


@dataclass(frozen=True)
class Connection:
    call: Callable[[list[Request]], list[Answer]]  # runs toolstore.serve there
    send: Callable[[Path], str]  # uploads a file, and returns its path there
    receive: Callable[[str, Path], object] = shutil.copyfile
    prefix: str = ""  # of the tools there
    sysroot: Path | None = None  # a chroot of the host's platform on the control node, for faster builds


def platform_of(facts: HostFacts) -> str:
    return f"{facts['os']['id']}-{facts['os']['version']}-{facts['arch']}"


class Deployment:
    """`wanted` names built-in tools. `own` has a study's programs and data, which replace those."""

    def __init__(
        self,
        wanted: Sequence[str],
        host: Connection,
        platform: str,
        sources: Sources,
        fio_source: fio.Source,
        own: Mapping[str, Item] | None = None,
        check_mode: bool = False,
    ) -> None:
        self.host, self.cache = host, sources.cache
        self.needs_libpmem = "fio-libpmem" in wanted
        self.items = dict(own or {})
        names = {"fio" if name == "fio-libpmem" else name for name in wanted}
        for name in sorted(names - {entry.partition("/")[0] for entry in self.items}):
            if name == "fio":
                self.items[name] = fio.item(fio_source, platform, sources, check_mode)
            else:
                self.items[name] = built_in.item(name, platform, sources)

    def survey(self) -> dict[str, InstalledTool]:
        """The records of the tools that are already installed."""
        answers = self.host.call([*map(_request, self.items.values())]) if self.items else []
        found = {}
        for (name, item), answer in zip(self.items.items(), answers, strict=True):
            record, cached = answer["record"], self.cache.peek(item.folder)
            # Debian may have replaced the version that another control node put there.
            if record and not (item.fetch and cached and cached.sha256 != record["sha256"]):
                found[name] = self._accept(item, record)
        return found

    def packages(self, missing: Sequence[str]) -> list[str]:
        """What the host needs to run all the tools, and to build the missing ones."""
        names = {name for item in self.items.values() for name in item.packages}
        for item in (self.items[name] for name in missing):
            if not self.host.sysroot and not self.cache.peek(item.folder):
                names.update(item.build_packages)
        return sorted(names)

    def install(self, name: str) -> InstalledTool:
        item = self.items[name]
        if item.kind == "system-fio":
            if not (record := self.host.call([_request(item)])[0]["record"]):
                raise FsrigError("The system's fio is asked for, but there is no fio on the host's PATH.")
            return self._accept(item, record)
        with variables.about(name):
            entry = (
                item.fetch()
                if item.fetch
                else self.cache.get(item.folder, lambda work: self._build(item, work))
            )
            if item.kind == "file":
                self._require_room(item, entry.path.stat().st_size)
            file = {"folder": item.name, "prefix": "prefix"}.get(
                item.kind, Path(item.output or entry.path).name
            )
            record = self._upload(item, entry.path, entry.sha256, Request(file=file, record=entry.record))[
                "record"
            ]
        assert record
        return self._accept(item, record)

    def _upload(self, item: Item, path: Path, sha256: str, more: Request) -> Answer:
        sent = Request(upload=self.host.send(path), upload_sha256=sha256)
        return self.host.call([_request(item) | sent | more])[0]

    def _require_room(self, item: Item, size: int) -> None:
        if (free := self.host.call([_request(item)])[0].get("free", size)) < size:
            raise FsrigError(
                f"it takes {format_size(size)}, and {self.host.prefix} has {format_size(free)} left. "
                "Free some space, or set fsrig_prefix to a folder on a larger disk that is no target."
            )

    def _build(self, item: Item, work: Path) -> tuple[Path, InstalledTool]:
        assert item.lay_out
        tree, record = item.lay_out(work)
        self._accept(item, record)
        download.pack(tree, sources := work / "sources.tar.gz")
        (work / "built").mkdir()
        built = work / "built" / Path(item.output or "prefix.tar.gz").name
        if self.host.sysroot:
            named = [it.removeprefix(BY_NAME) for it in item.build_packages if it.startswith(BY_NAME)]
            root, prefix = (
                sysroot.having(self.host.sysroot, named),
                Path(self.host.prefix, item.folder, "prefix"),
            )
            sysroot.build(
                root, sources, item.command, item.output, Path("/opt/built") if item.output else prefix, built
            )
        else:
            request = Request(command=item.command, output=item.output)
            self.host.receive(self._upload(item, sources, sha256_of(sources), request)["built"], built)
        return built, record

    def _accept(self, item: Item, record: InstalledTool) -> InstalledTool:
        if item.kind == "system-fio":
            record = fio.describe_system(record)
        if item.name == "fio" and self.needs_libpmem:
            fio.require_libpmem(record)
        return record | item.facts


def _request(item: Item) -> Request:
    return {"kind": item.kind, "folder": item.folder, "strip": item.strip, "link": item.link}
