"""What must stay the same for the samples of a run to belong together."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils.errors import FsrigError
from ..study.model import Study

_SHOWN = 6


def _differences(old: Any, new: Any, where: str = "") -> Iterator[str]:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in {**old, **new}:
            yield from _differences(old.get(key), new.get(key), f"{where}.{key}".lstrip("."))
    elif old != new:
        if old is None or new is None:
            yield f"{where} was {'added' if old is None else 'removed'}"
        else:
            yield f"{where} was {str(old)[:120]} and is now {str(new)[:120]}"


def _refuse(name: str, what: str, old: Any, new: Any) -> None:
    found = list(_differences(old, new))
    if found:
        listed = "; ".join(found[:_SHOWN]) + (f"; and {len(found) - _SHOWN} more" if found[_SHOWN:] else "")
        raise FsrigError(
            f'Run "{name}" cannot go on, because {what} changed: {listed}. '
            "Put that back, or start a new run under another bench_run."
        )


def require_same_study(name: str, old: Study, new: Study) -> None:
    """More rounds are no change."""
    _refuse(name, "the study", *(study.model_dump(mode="json", exclude={"rounds"}) for study in (old, new)))


def require_same_settings(name: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    _refuse(name, "its settings", old, new)


def require_same_host(name: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    _refuse(name, "the host", _essentials(old), _essentials(new))


def _essentials(environment: Mapping[str, Any]) -> dict[str, Any]:
    """Device names and the like may move across a reboot, and are left out."""
    cpu = environment["cpu"]
    return {
        **{key: environment[key] for key in ("kernel", "kernel_build", "cmdline", "packages", "tuning")},
        "cpu": {key: cpu[key] for key in ("model", "microcode", "mitigations")},
        "tools": {
            tool: {key: facts.get(key) for key in ("version", "sha256", "patches")}
            for tool, facts in environment["tools"].items()
        },
        "targets": {
            target: {key: facts.get(key) for key in ("kind", "size", "serial", "backing", "geometry", "cpus")}
            for target, facts in environment["targets"].items()
        },
    }
