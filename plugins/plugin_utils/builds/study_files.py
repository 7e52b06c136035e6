"""Sending a study's own files to a host, and checking the packages that it asks for."""

import hashlib
import io
import tarfile
import tempfile
from pathlib import Path

from ...module_utils.errors import FsrigError
from ...module_utils.records import HostFacts, InstalledTool, shipped_name
from ...module_utils.toolstore import Request
from ..study.model import ShippedFile, Study
from .deploy import Connection

_NAMED = 4


def require_packages(study: Study, host: HostFacts) -> None:
    """Refuse a virtual package name, because no version could be recorded for it."""
    for name, workload in study.workloads.items():
        for package in workload.packages if host["os"]["family"] != "other" else ():
            if package.replace("KERNEL", host["kernel"]) not in host["packages"]:
                raise FsrigError(
                    f'Workload "{name}" asks for the package {package}. On {host["os"]["name"]}, another '
                    "package stands in for that name, so no version can be recorded. Name that package."
                )


def ship_files(study: Study, host: Connection) -> tuple[dict[str, InstalledTool], bool]:
    """The entries for `tools_installed`, and whether anything had to be sent."""
    found, changed = {}, False
    for name, workload in study.workloads.items():
        if not workload.files:
            continue
        archive = _archive(workload.files)
        digest = hashlib.sha256(archive).hexdigest()
        request = Request(kind="folder", folder=f"study-{digest[:16]}")
        if not (record := host.call([request])[0]["record"]):
            with tempfile.NamedTemporaryFile(prefix="fsrig-") as file:
                file.write(archive)
                file.flush()
                request.update(Request(upload=host.send(Path(file.name)), upload_sha256=digest))
            request.update(Request(file="files", strip=0, record={"version": _checksums(workload.files)}))
            record, changed = host.call([request])[0]["record"], True
        assert record
        found[shipped_name(name)] = record
    return found, changed


def _archive(files: dict[str, ShippedFile]) -> bytes:
    """A reproducible archive, so that a resumed run sees the same checksum on its host."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, file in files.items():
            member, content = tarfile.TarInfo(name), file.read()
            if hashlib.sha256(content).hexdigest() != file.sha256:
                raise FsrigError(f"The run's copy of {name}, in study.json, is damaged. Restore that file.")
            member.size, member.mode = len(content), 0o755 if file.executable else 0o644
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def _checksums(files: dict[str, ShippedFile]) -> str:
    named = [f"{name} (SHA-256 {file.sha256[:12]})" for name, file in files.items()]
    return ", ".join(named[:_NAMED]) + (f" and {len(named) - _NAMED} more" if named[_NAMED:] else "")
