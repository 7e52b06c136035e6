"""The copy of a run that goes into its archive: without secrets, or anonymous."""

import gzip
import json
import os
import re
import zlib
from pathlib import Path

from ...module_utils.errors import FsrigError
from ..records import archive, checksums, migrate
from ..records.folder import MEASURED, TYPED, HostFolder, save_run
from ..redaction import Secrets
from ..runs import given
from ..runs.run import HostRun, Run
from ..study import withheld
from ..study.typed import copy_file
from .anonymous import Anonymous

# The archive gets these anew. Those in the folder may be from an fsrig that did not hide secrets.
_DERIVED = re.compile(
    r"samples\.csv|claims\.json|report\.(txt|html)|details\.txt|charts/(\d\d+-.*\.(svg|pdf)|captions\.txt)"
)


def without_secrets(run: Run, folder: Path) -> list[str]:
    """A file that has no secret is copied byte for byte. Returns the files that were left out."""
    secrets, left_out = run.secrets, []
    names = archive.files_in(run.path)
    typed = run.path / TYPED / run.request.typed
    # By their paths from the study. At other scales it may have further secrets.
    shipped = {it: os.path.relpath(run.path / it, typed.parent) for it in names if it.startswith(f"{TYPED}/")}
    for name, own in shipped.items():
        withheld.learn_file(secrets, own, (run.path / name).read_bytes())
    if (study := withheld.without(secrets, run.study)) != run.study:
        save_run(folder, run.request, study)
        names.remove("study.json")
    for name in names:
        source, content = run.path / name, None
        # Locks, half-written files, and this export or an earlier one.
        is_export = name.endswith(archive.SUFFIX) and f"/{given.FOLDER}/" not in name
        is_temporary = "/." in f"/{name}" or is_export or name == archive.CHECKSUMS
        if name in shipped:
            content = withheld.file_without(secrets, shipped[name], source.read_bytes())
        elif is_temporary or _DERIVED.fullmatch(name):
            continue
        elif name.startswith(MEASURED) or not (source.is_symlink() or withheld.is_secret_file(name)):
            content = _without(secrets, name, source.read_bytes())
        if content is None:
            left_out.append(name)
        else:
            copy_file(source, folder / name)
            (folder / name).write_bytes(content)
    return left_out


def _without(secrets: Secrets, name: str, content: bytes) -> bytes | None:
    """None for a file that has a secret and is not text."""
    if name.endswith(".jsonl"):
        return b"\n".join(_record(secrets, line, None) for line in content.split(b"\n"))
    if name.endswith(".json"):
        return _record(secrets, content, 1)
    if name.endswith(".gz"):
        try:
            plain = gzip.decompress(content)
        except (OSError, EOFError, zlib.error):
            return None
        new = _without(secrets, "", plain)
        return content if new == plain else new and gzip.compress(new, 6, mtime=0)
    if withheld.as_text(content) is None:
        return None if secrets.occurring(content.decode("utf-8", "replace")) else content
    return _text(secrets, content)


def _text(secrets: Secrets, content: bytes) -> bytes:
    return secrets.hide(content.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")


def _record(secrets: Secrets, content: bytes, indent: int | None) -> bytes:
    """A damaged record stays damaged, so that the copy's report mentions it too."""
    try:
        stored, old = json.loads(content), checksums.verified(json.loads(content))
        new = secrets.record(old)
    except checksums.Mismatch:
        # Hidden value by value, since a secret may be escaped in the text. The wrong checksum stays.
        return json.dumps(secrets.record(json.loads(content)), indent=indent).encode() + b"\n" * bool(indent)
    except (ValueError, RecursionError):
        return _text(secrets, content)
    if new == old:
        return content
    new = new if stored == old else checksums.added(new)
    return json.dumps(new, indent=indent).encode() + b"\n" * bool(indent)


def anonymous(run: Run, names: Anonymous, folder: Path) -> None:
    """Written from the records in memory, so that no file is copied."""
    listed = names.measured()
    save_run(folder, listed.request, listed.study)
    for old, host in zip(map(run.host, names.hosts), listed.hosts, strict=True):
        new = HostFolder(folder, host.name, migrate.has_checksums(run.request))
        if old.environment:
            new.save_environment(host.environment)
        if host.plan and (old is run.lead or not run.request.pool):
            new.save_plan(host.plan, host.plan.get("finished", False))
        if old.stored_decisions is not None:
            new.save_decisions(list(map(names.decision, old.stored_decisions)))
        for block in host.blocks:
            new.save_block(block)
        new.add_samples(host.samples)
        for sample in host.samples:
            if details := host.details(sample.id):
                new.save_details(sample.id, details)
        for kernel in listed.study.kernels or [""]:
            if config := host.config(kernel):
                new.save_config(kernel, config.encode())


def require_same_samples(run: Run, copy: Run) -> None:
    def shape(host: HostRun) -> object:
        points = {(it.target, it.variant, it.key) for it in host.counted}
        return [json.dumps(it.metrics) for it in host.counted], len(points), host.finished

    for old, new in zip(run.request.hosts, copy.request.hosts, strict=True):
        if shape(run.host(old)) != shape(copy.host(new)):
            raise FsrigError(
                f"In the archive, the samples of {old} would differ from those in the run, so nothing was "
                f"written. `fsrig status {run.path}` shows whether a file is damaged. `fsrig report` "
                "still makes a report to share."
            )
