"""What a kernel for this host is built from: the config of its own, and the modules that it uses."""

from __future__ import annotations

from typing import TypedDict

from ..errors import FsrigError
from ..linux import system
from .staging import Staging


class Baseline(TypedDict):
    config: str
    modules: list[str]


def read(staging: Staging, home: str, check_mode: bool) -> Baseline:
    """`home` is the release of the host's own kernel."""
    known = staging.record.get("loaded", {})
    # Benchmarks load more modules, and a trial kernel others. Builds that are compared need the same list.
    if home not in known:
        loaded = system.content(system.path("/proc/modules")).splitlines()
        staging.record["loaded"] = known = {home: sorted(line.split()[0] for line in loaded)}
        if not check_mode:
            staging.save()
    if not (config := system.kernel_config(home)):
        raise FsrigError(
            f"A build starts from the host's own config. Put that config in /boot/config-{home}."
        )
    return {"config": config, "modules": known[home]}
