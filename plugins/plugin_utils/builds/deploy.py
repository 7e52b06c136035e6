"""Getting tools onto one host: one call to see what is there, and one more for each that is not."""

import base64
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...module_utils import toolstore
from ...module_utils.errors import FsrigError
from ...module_utils.files import sha256_of
from ...module_utils.records import HostFacts, InstalledTool
from ...module_utils.toolstore import Answer, Request
from . import download, fio
from .cache import Cache
from .items import Build, Item, described


@dataclass(frozen=True)
class Connection:
    call: Callable[[list[Request]], list[Answer]]  # runs toolstore.serve there
    send: Callable[[Path], str]  # uploads a file, and returns its path there
    sysroot: Path | None = None  # a chroot of the host's platform on the control node, for faster builds


def platform_of(facts: HostFacts) -> str:
    return f"{facts['os']['id']}-{facts['os']['version']}-{facts['arch']}"


class Deployment:
    def __init__(
        self,
        wanted: Sequence[str],
        host: Connection,
        platform: str,
        cache: Cache,
        source: fio.Source,
        mirror: str = "",
        check_mode: bool = False,
    ) -> None:
        self.host, self.cache = host, cache
        self.needs_libpmem = "fio-libpmem" in wanted
        self.items = {
            name: fio.item(source, platform, cache, mirror, check_mode)
            if name == "fio"
            else described(name, platform, cache, mirror)
            for name in sorted({"fio" if name == "fio-libpmem" else name for name in wanted})
        }

    def survey(self) -> dict[str, InstalledTool]:
        """The records of the tools that are already installed."""
        items = list(self.items.values())
        answers = (
            self.host.call([{"kind": item.kind, "folder": item.folder} for item in items]) if items else []
        )
        found = {}
        for item, answer in zip(items, answers, strict=True):
            record, cached = answer["record"], self.cache.peek(item.folder)
            # Debian may have replaced the version that another control node put there.
            if record and not (item.fetch and cached and cached.sha256 != record["sha256"]):
                found[item.name] = self._accept(item, record)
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
        request: Request = {"kind": item.kind, "folder": item.folder, "strip": item.strip}
        if item.kind == "system-fio":
            if not (record := self.host.call([request])[0]["record"]):
                raise FsrigError("fio_system is set, but there is no fio on the host's PATH.")
            return self._accept(item, record)
        answer = Answer()

        def upload(path: Path, more: Request) -> None:
            sent = Request(upload=self.host.send(path), upload_sha256=sha256_of(path))
            answer.update(self.host.call([request | sent | more])[0])

        def build(work: Path) -> tuple[Path, InstalledTool]:
            assert item.build
            steps, sources = item.build(work), work / "sources.tar.gz"
            self._accept(item, steps.record)
            download.pack(steps.sources, sources)
            program = work / Path(steps.output).name
            if self.host.sysroot:
                content = _build_under(self.host.sysroot, sources, steps)
            else:
                more = Request(file=program.name, record=steps.record, command=steps.command)
                upload(sources, more | {"output": steps.output})
                content = base64.b64decode(answer["content"])
            (work / "built").mkdir()
            (work / "built" / program.name).write_bytes(content)
            return work / "built" / program.name, steps.record

        entry = self.cache.get(item.folder, item.fetch or build)
        if not answer:
            file = name if item.kind == "folder" else entry.path.name
            upload(entry.path, Request(file=file, record=entry.record))
        assert answer["record"]
        return self._accept(item, answer["record"])

    def _accept(self, item: Item, record: InstalledTool) -> InstalledTool:
        if item.kind == "system-fio":
            record = fio.describe_system(record)
        if item.name == "fio" and self.needs_libpmem:
            fio.require_libpmem(record)
        return record


def _build_under(sysroot: Path, sources: Path, steps: Build) -> bytes:
    if not (sysroot / "tmp").is_dir():
        raise FsrigError(f"vm_sysroot names {sysroot}, which is not an unpacked root. Start the VM first.")
    with tempfile.TemporaryDirectory(prefix="fsrig-build-", dir=sysroot / "tmp") as work:
        as_root = ["unshare", "--map-root-user"] if os.geteuid() else []
        inside = ["/usr/bin/env", "-i", "-C", f"/tmp/{Path(work).name}", "PATH=/usr/bin:/bin", "LC_ALL=C"]
        enter = [*as_root, "chroot", str(sysroot), *inside]
        return toolstore.build(sources, steps.command, steps.output, Path(work), enter)
