"""The secrets of a run, and the run without them. Its own folder keeps them, since resuming needs them."""

import contextlib
import json
import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...module_utils.errors import FsrigError
from ..redaction import HIDDEN, PREFIX, Secrets
from ..study import withheld
from ..study.model import Study
from . import checksums, reading
from .folder import HostFolder
from .measured import Measured, MeasuredHost
from .model import Request, Sample

# Nothing in a record shows that a value came from a vault, so this file lists those that the run holds.
LISTED = ".secrets.json"


def save_listed(host: HostFolder, known: Secrets, stored: object) -> None:
    """List the known secrets that are in `stored`. Any other is written nowhere."""
    for name in (name for name in os.environ if name.startswith(PREFIX)):
        known.add(name.removeprefix(PREFIX), os.environ[name], is_certain=False)
    if found := known.occurring(json.dumps(stored)):
        checksums.write(host.path / LISTED, {known.labels[value]: value for value in sorted(found)})


def secrets_of(study: Study, hosts: list[HostFolder]) -> Secrets:
    secrets = Secrets(named=True)
    withheld.learn(secrets, study)
    for host in hosts:
        secrets.learn(host.environment)
        for name, value in _listed(host.path / LISTED).items():
            secrets.add(name, value)
        with contextlib.suppress(reading.Damaged):
            settings = reading.read(host.path / "settings.json", dict) or {}
            for name, value in _set_by(host):
                if settings.get(name) == HIDDEN:
                    secrets.add_vaulted(name, value)
    return secrets


def _set_by(host: HostFolder) -> Iterator[tuple[str, str]]:
    """Where variables end up in the records. Format 2 shows only in settings.json that they were vaulted."""
    source = host.environment.get("tools", {}).get("fio", {}).get("source", "").partition(" at ")[0]
    yield from (("fio_git_url", source), ("fio_tarball", source))
    for value in re.findall(r"=(\S+)", host.environment.get("cmdline") or ""):
        yield "kernel_args", value
    for path in {block.mounted["path"] for block in host.blocks if "path" in block.mounted}:
        yield "fsrig_mount_root", posixpath.dirname(path)


def _listed(path: Path) -> dict[str, str]:
    try:
        return reading.read(path, dict) or {}
    except reading.Damaged as error:
        raise FsrigError(
            f"{path} {error.fault}, so a value from a vault could not be hidden. Restore it from a copy, or "
            "delete it and share nothing of this run."
        ) from None


def without(secrets: Secrets, run: Measured) -> Measured:
    request = Request(**secrets.record(vars(run.request)))
    return Measured(
        run.path, request, withheld.without(secrets, run.study), [_host(secrets, it) for it in run.hosts]
    )


def _host(secrets: Secrets, host: MeasuredHost) -> MeasuredHost:
    # Without a secret in the run's input, only what a tool printed can hold one.
    texts = ["reason", "flags", *["point", "proof", "commands", "steps", "files"] * bool(secrets.labels)]
    samples: dict[int, Sample] = {
        id(it): replace(it, **secrets.record({key: getattr(it, key) for key in texts})) for it in host.samples
    }
    blocks = [
        replace(
            block,
            tasks=[replace(task, **secrets.record(vars(task))) for task in block.tasks]
            if secrets.labels
            else block.tasks,
            **secrets.record({"reason": block.reason, "mounted": block.mounted}),
        )
        for block in host.blocks
    ]
    return replace(
        host,
        environment=secrets.record(host.environment),
        plan=secrets.record(host.plan),
        blocks=blocks,
        samples=list(samples.values()),
        counted=[samples[id(it)] for it in host.counted],
        config=lambda kernel: secrets.hide(host.config(kernel)),
    )
